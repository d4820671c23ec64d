"""One step over time: it observes, starts the remedies that are due, and says where it stands."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Needs, Waiting
from hybridrag_operator.ladder import Ladder, describe
from hybridrag_operator.stack import Stack
from hybridrag_operator.status import StepState
from hybridrag_operator.steps import Step

UNKNOWN = "Observation"
SEVERITY: list[StepState] = ["Stalled", "Waiting", "Working", "Pending"]


@dataclass(frozen=True)
class Outcome:
    state: StepState
    message: str | None = None
    repair: str | None = None
    """What was damaged and what mended it, once the step is in sync again."""


async def observe(step: Step, stack: Stack) -> list[Finding]:
    """Unknown is not absent: an error ends the step with a wait, never with a remedy."""
    findings: list[Finding] = []
    try:
        async for finding in step(stack):
            findings.append(finding)
    except Needs as needs:
        findings.append(needs)
    except Exception as error:
        findings.append(Waiting(UNKNOWN, describe(error)))
    return findings


class Runner:
    """Remedies run beside the loop, so that a long one delays no other repair."""

    def __init__(self, step: Step, wake: Callable[[], None]) -> None:
        self._step, self._wake = step, wake
        self._ladders: dict[str, Ladder] = defaultdict(Ladder)
        self._mended: list[str] = []
        self.next_attempt = float("inf")

    def reap(self) -> None:
        """Called before a pass reads anything: a remedy that ends later may have left it a stale view."""
        for ladder in self._ladders.values():
            if ladder.running and ladder.running.done():
                ladder.running = None

    async def stop(self) -> None:
        tasks = [ladder.running for ladder in self._ladders.values() if ladder.running]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def run(self, stack: Stack, *, was_in_sync: bool) -> Outcome:
        findings = await observe(self._step, stack)
        self.next_attempt = float("inf")
        busy = {subject: ladder for subject, ladder in self._ladders.items() if ladder.running}
        outcomes = [self._standing(ladder.drift, ladder) for ladder in busy.values() if ladder.drift]
        outcomes += [self._act(f) for f in findings if getattr(f, "subject", None) not in busy]

        subjects = {getattr(finding, "subject", None) for finding in findings}
        is_whole = UNKNOWN not in subjects and not any(isinstance(finding, Needs) for finding in findings)
        for subject in self._ladders.keys() - subjects - busy.keys():
            if is_whole or subject == UNKNOWN:
                done = self._ladders.pop(subject).done
                damage = [
                    f"{d.subject} {d.problem}: {action}." for d, action in done if d.cause is Cause.DAMAGE
                ]
                self._mended += damage if was_in_sync else []

        if troubles := [outcome for outcome in outcomes if outcome]:
            return min(troubles, key=lambda outcome: SEVERITY.index(outcome.state))
        repair, self._mended = " ".join(dict.fromkeys(self._mended)), []
        return Outcome("InSync", repair=repair or None)

    def _act(self, finding: Finding) -> Outcome | None:
        match finding:
            case Needs():
                return Outcome("Pending", finding.message)
            case Blocked():
                return Outcome("Stalled", finding.message)
            case Waiting():
                ladder = self._ladders[finding.subject]
                ladder.wait(finding)
                return Outcome("Stalled" if ladder.waited_out else "Waiting", finding.message)
            case Drift():
                ladder = self._ladders[finding.subject]
                action, due = ladder.choose(finding)
                if due <= time.time():
                    ladder.start(finding, action).add_done_callback(lambda _: self._wake())
                else:
                    self.next_attempt = min(self.next_attempt, due)
                return self._standing(finding, ladder)

    def _standing(self, drift: Drift, ladder: Ladder) -> Outcome | None:
        if drift.cause is Cause.ROUTINE:
            return None
        message = f"{drift.message} {ladder.error}" if ladder.error else drift.message
        if ladder.exhausted(drift):
            tried = "; ".join(dict.fromkeys(ladder.tried))
            return Outcome(
                "Stalled", f"{drift.message} {ladder.error or 'No remedy helped.'} Tried: {tried}."
            )
        if ladder.running:
            message += f" Working to {ladder.action}{f': {ladder.progress}' if ladder.progress else ''}."
        return Outcome(
            "Stalled" if ladder.waited_out else "Working" if ladder.running else "Waiting", message
        )
