"""One step over time: it observes, starts the remedies that are due, and says where it stands."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from hybridrag.runtime.config import Config
from hybridrag_operator.api.status import StepState
from hybridrag_operator.observation.findings import Blocked, Cause, Drift, Finding, Needs, Waiting
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import UNKNOWN, Step, observe
from hybridrag_operator.reconcile.earlier import damage_under, is_damage
from hybridrag_operator.reconcile.ladder import Ladder

SEVERITY: list[StepState] = ["Stalled", "Waiting", "Working", "Pending"]


@dataclass(frozen=True)
class Outcome:
    """Where a step stands after a pass."""

    state: StepState
    message: str | None = None


class Runner:
    """Runs one step, pass after pass. Remedies run beside the loop, so that a long one delays no other."""

    def __init__(self, step: Step, wake: Callable[[], None]) -> None:
        self._step, self._wake = step, wake
        self._ladders: dict[str, Ladder] = defaultdict(Ladder)
        self._mended: list[str] = []
        self._warnings: list[str] = []
        self._is_settled = False
        self.next_attempt = math.inf
        """When it needs a pass though nothing has changed: a remedy is due, or a wait runs out."""

    def reap(self) -> None:
        """Called before a pass reads anything: a remedy that ends later may have left it a stale view."""
        self.next_attempt = math.inf
        for ladder in self._ladders.values():
            if ladder.running and ladder.running.done():
                ladder.running = None

    async def stop(self) -> None:
        """Forgets what it has tried, but not the repairs that it has yet to tell of."""
        tasks = [ladder.running for ladder in self._ladders.values() if ladder.running]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for ladder in self._ladders.values():
            if ladder.drift and not ladder.error and not ladder.exhausted(ladder.drift):
                self._mended += ladder.repairs
        self._ladders.clear()
        self._is_settled, self.next_attempt = False, math.inf

    async def run(self, stack: Stack, *, was_in_sync: bool, earlier: Config | None = None) -> Outcome:
        """`was_in_sync` is for the current spec. `earlier` is the one before, if it was in sync for that."""
        observation = await observe(self._step, stack)
        busy = {subject: ladder for subject, ladder in self._ladders.items() if ladder.running}
        outcomes = [
            (name, self._standing(ladder.drift, ladder)) for name, ladder in busy.items() if ladder.drift
        ]
        findings = [finding for finding in observation.findings if _subject(finding) not in busy]
        if not was_in_sync:
            findings = await self._excuse(findings, stack, earlier)
        outcomes += [(_subject(finding), self._act(finding)) for finding in findings]
        troubles = [(subject, outcome) for subject, outcome in outcomes if outcome.state != "InSync"]

        # What a step did not get as far as is unknown, and keeps its ladder.
        for subject in self._ladders.keys() - dict(troubles).keys():
            if observation.is_complete or subject == UNKNOWN:
                ladder = self._ladders[subject]
                self._mended += ladder.repairs
                ladder.repairs = []
                if subject not in dict(outcomes):
                    del self._ladders[subject]

        deadlines = [ladder.deadline for ladder in self._ladders.values() if not ladder.waited_out]
        self.next_attempt = min([self.next_attempt, *deadlines])
        # Sorted, since a remedy that is running comes first among the outcomes.
        notes = " ".join(sorted(outcome.message for _, outcome in outcomes if outcome.message))
        in_sync = Outcome("InSync", notes or None)
        worst = min((o for _, o in troubles), key=lambda o: SEVERITY.index(o.state), default=in_sync)
        self._is_settled = observation.is_complete and worst.state in ("InSync", "Pending")
        return worst

    def take_repair(self) -> str | None:
        """What was damaged and what mended it. Told once, when the step has nothing more to do."""
        if not self._is_settled:
            return None
        repair, self._mended = " ".join(dict.fromkeys(self._mended)), []
        return repair or None

    def take_warning(self) -> str | None:
        """The routine remedies that keep failing. Each is told once."""
        warning, self._warnings = " ".join(self._warnings), []
        return warning or None

    async def _excuse(self, findings: list[Finding], stack: Stack, earlier: Config | None) -> list[Finding]:
        """To a step, what was never made looks like damage. It is, only if the earlier spec lacks it too."""
        is_due = any(
            self._ladders[finding.subject].choose(finding)[1] <= time.time()
            for finding in findings
            if is_damage(finding)
        )
        damage = await damage_under(earlier, self._step, stack) if earlier and is_due else set()
        return [
            replace(finding, cause=Cause.CHANGE)
            if is_damage(finding) and finding.message not in damage
            else finding
            for finding in findings
        ]

    def _act(self, finding: Finding) -> Outcome:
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

    def _standing(self, drift: Drift, ladder: Ladder) -> Outcome:
        outcome = self._outcome(drift, ladder)
        if drift.cause is not Cause.ROUTINE:
            return outcome
        # A ladder outlives an outage that its remedy has since got past.
        is_failing = outcome.state == "Stalled" and bool(ladder.error or ladder.exhausted(drift))
        if is_failing and not ladder.is_reported:
            self._warnings.append(outcome.message or "")
        ladder.is_reported = is_failing
        return Outcome("InSync", outcome.message if is_failing else None)

    def _outcome(self, drift: Drift, ladder: Ladder) -> Outcome:
        message = f"{drift.message} {ladder.error}" if ladder.error else drift.message
        if ladder.exhausted(drift):
            tried = "; ".join(dict.fromkeys(ladder.tried))
            return Outcome(
                "Stalled", f"{drift.message} {ladder.error or 'No remedy helped.'} Tried: {tried}."
            )
        # A stalled message leaves out the retries, so that they write no status.
        if ladder.waited_out:
            return Outcome("Stalled", message)
        if not ladder.running:
            return Outcome("Waiting", message)
        progress = f": {ladder.progress}" if ladder.progress else ""
        return Outcome("Working", f"{message} Working to {ladder.action}{progress}.")


def _subject(finding: Finding) -> str:
    return getattr(finding, "subject", "")
