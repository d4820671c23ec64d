"""One step over time: it observes, starts the remedies that are due, and says where it stands."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from hybridrag.runtime.config import Config
from hybridrag_operator.api.status import StepState
from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Needs, Waiting
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import UNKNOWN, Step, observe
from hybridrag_operator.reconcile.backoff import Backoff
from hybridrag_operator.reconcile.earlier import damage_under, is_damage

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
        self._backoffs: dict[str, Backoff] = defaultdict(Backoff)
        self._mended: list[str] = []
        self._warnings: list[str] = []
        self._is_settled = False
        self.next_attempt = math.inf
        """When it needs a pass though nothing has changed: a remedy is due, or a wait runs out."""

    def reap(self) -> None:
        """Notes which remedies have ended. It comes first in a pass, so that the pass sees their work."""
        self.next_attempt = math.inf
        for backoff in self._backoffs.values():
            if backoff.running and backoff.running.done():
                backoff.running = None

    async def stop(self) -> None:
        """Forgets what it has tried, but not the repairs that it has yet to tell of."""
        tasks = [backoff.running for backoff in self._backoffs.values() if backoff.running]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for backoff in self._backoffs.values():
            if backoff.drift and not backoff.error and not backoff.exhausted(backoff.drift):
                self._mended += backoff.repairs
        self._backoffs.clear()
        self._is_settled, self.next_attempt = False, math.inf

    async def run(self, stack: Stack, *, was_in_sync: bool, earlier: Config | None = None) -> Outcome:
        """`was_in_sync` is about this spec. `earlier` is the one before, if the step was in sync for it."""
        observation = await observe(self._step, stack)
        busy = {subject: backoff for subject, backoff in self._backoffs.items() if backoff.running}
        outcomes = [
            (name, self._standing(backoff.drift, backoff)) for name, backoff in busy.items() if backoff.drift
        ]
        findings = [finding for finding in observation.findings if _subject(finding) not in busy]
        if not was_in_sync:
            findings = await self._excuse(findings, stack, earlier)
        outcomes += [(_subject(finding), self._act(finding)) for finding in findings]
        troubles = [(subject, outcome) for subject, outcome in outcomes if outcome.state != "InSync"]

        # What a step did not get as far as is unknown, and keeps its backoff.
        for subject in self._backoffs.keys() - dict(troubles).keys():
            if observation.is_complete or subject == UNKNOWN:
                backoff = self._backoffs[subject]
                self._mended += backoff.repairs
                backoff.repairs = []
                if subject not in dict(outcomes):
                    del self._backoffs[subject]

        deadlines = [backoff.deadline for backoff in self._backoffs.values() if not backoff.waited_out]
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
        """Drift counts as damage only if the previous spec shows it too. Otherwise the edit caused it."""
        is_due = any(
            self._backoffs[finding.subject].choose(finding)[1] <= time.time()
            for finding in findings
            if is_damage(finding)
        )
        damage = await damage_under(earlier, self._step, stack) if earlier and is_due else set()
        return [
            replace(finding, cause=Cause.CHANGE)
            if is_damage(finding) and (finding.subject, finding.problem) not in damage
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
                backoff = self._backoffs[finding.subject]
                backoff.wait(finding)
                return Outcome("Stalled" if backoff.waited_out else "Waiting", finding.message)
            case Drift():
                backoff = self._backoffs[finding.subject]
                action, due = backoff.choose(finding)
                if due <= time.time():
                    backoff.start(finding, action).add_done_callback(lambda _: self._wake())
                else:
                    self.next_attempt = min(self.next_attempt, due)
                return self._standing(finding, backoff)

    def _standing(self, drift: Drift, backoff: Backoff) -> Outcome:
        outcome = self._outcome(drift, backoff)
        if drift.cause is not Cause.ROUTINE:
            return outcome
        # A backoff outlives an outage that its remedy has since got past.
        is_failing = outcome.state == "Stalled" and bool(backoff.error or backoff.exhausted(drift))
        is_failing &= not drift.is_quiet
        if is_failing and not backoff.is_reported:
            self._warnings.append(outcome.message or "")
        backoff.is_reported = is_failing
        return Outcome("InSync", outcome.message if is_failing else None)

    def _outcome(self, drift: Drift, backoff: Backoff) -> Outcome:
        message = f"{drift.message} {backoff.error}" if backoff.error else drift.message
        if backoff.exhausted(drift):
            tried = "; ".join(dict.fromkeys(backoff.tried))
            return Outcome(
                "Stalled", f"{drift.message} {backoff.error or 'No remedy helped.'} Tried: {tried}."
            )
        # A stalled message leaves out the retries, so that they write no status.
        if backoff.waited_out:
            return Outcome("Stalled", message)
        if not backoff.running:
            return Outcome("Waiting", message)
        progress = f": {backoff.progress}" if backoff.progress else ""
        return Outcome("Working", f"{message} Working to {backoff.action}{progress}.")


def _subject(finding: Finding) -> str:
    return getattr(finding, "subject", "")
