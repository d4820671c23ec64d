"""One step over time: it observes, starts the remedies that are due, and says where it stands."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from hybridrag_operator.api.status import StepState
from hybridrag_operator.observation.findings import Blocked, Cause, Drift, Finding, Needs, Waiting
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import UNKNOWN, Step, observe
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
        tasks = [ladder.running for ladder in self._ladders.values() if ladder.running]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def run(self, stack: Stack, *, was_in_sync: bool) -> Outcome:
        observation = await observe(self._step, stack)
        busy = {subject: ladder for subject, ladder in self._ladders.items() if ladder.running}
        outcomes = [
            (name, self._standing(ladder.drift, ladder)) for name, ladder in busy.items() if ladder.drift
        ]
        for finding in observation.findings:
            if (subject := getattr(finding, "subject", "")) not in busy:
                outcomes.append((subject, self._act(finding)))
        troubles = [(subject, outcome) for subject, outcome in outcomes if outcome]

        # What a step did not get as far as is unknown, and keeps its ladder.
        for subject in self._ladders.keys() - dict(troubles).keys():
            if observation.is_complete or subject == UNKNOWN:
                ladder = self._ladders[subject]
                self._mended += ladder.repairs if was_in_sync else []
                ladder.repairs = []
                if subject not in dict(outcomes):
                    del self._ladders[subject]

        deadlines = [ladder.deadline for ladder in self._ladders.values() if not ladder.waited_out]
        self.next_attempt = min([self.next_attempt, *deadlines])
        worst = min(
            (o for _, o in troubles), key=lambda o: SEVERITY.index(o.state), default=Outcome("InSync")
        )
        self._is_settled = observation.is_complete and worst.state in ("InSync", "Pending")
        return worst

    def take_repair(self) -> str | None:
        """What was damaged and what mended it. Told once, when the step has nothing more to do."""
        if not self._is_settled:
            return None
        repair, self._mended = " ".join(dict.fromkeys(self._mended)), []
        return repair or None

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
        # A stalled message leaves out the retries, so that they write no status.
        if ladder.waited_out:
            return Outcome("Stalled", message)
        if not ladder.running:
            return Outcome("Waiting", message)
        progress = f": {ladder.progress}" if ladder.progress else ""
        return Outcome("Working", f"{message} Working to {ladder.action}{progress}.")
