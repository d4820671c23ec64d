"""The attempts at one subject. A retry changes something: the next remedy, or a longer wait."""

import asyncio
import logging
import math
import time
from dataclasses import dataclass, field

from hybridrag.errors import ConnectorError, ModelError
from hybridrag.failures import Failure, classify
from hybridrag_operator.findings import Cause, Drift, Refused, Waiting, progress_sink
from hybridrag_operator.observation.step import status_message

log = logging.getLogger(__name__)

PATIENCE = 600
"""Waiting on a dependency stalls the stack only after this long, since a stall fails a GitOps sync."""
LEAST_ATTEMPTS = 3
SLOWEST_RETRY = 900


def is_outage(error: Exception) -> bool:
    """Whether the remedy failed for a cause outside it. A harsher one would then be no better."""
    if isinstance(error, ModelError):
        # No remedy changes a model server, whatever it answers. One does change the connector.
        return not isinstance(error, ConnectorError)
    return classify(error) is not Failure.PERMANENT


@dataclass
class Backoff:
    """What has been tried for one subject, and how long it has been waited for."""

    tried: list[str] = field(default_factory=list)
    outages: int = 0
    error: str | None = None
    refused: bool = False
    ended: float = 0

    running: asyncio.Task[None] | None = None
    drift: Drift | None = None
    action: str = ""
    progress: str = ""
    repairs: list[str] = field(default_factory=list)
    """Sentences on damage, and on the remedies for it that ran to their end."""

    waiting_since: float | None = None
    waiting_progress: object = None
    is_reported: bool = False
    """Whether the history has been told that its routine remedy keeps failing."""

    def wait(self, waiting: Waiting) -> None:
        if self.waiting_since is None or waiting.progress not in (None, self.waiting_progress):
            self.waiting_since, self.waiting_progress = time.time(), waiting.progress
        # When the dependency is back, the next attempt is made at once.
        self.outages = 0

    @property
    def deadline(self) -> float:
        """When its wait becomes a stall."""
        return math.inf if self.waiting_since is None else self.waiting_since + PATIENCE

    @property
    def waited_out(self) -> bool:
        return time.time() >= self.deadline

    def exhausted(self, drift: Drift) -> bool:
        return self.refused or (
            len(self.tried) >= LEAST_ATTEMPTS and drift.remedies.keys() <= set(self.tried)
        )

    def choose(self, drift: Drift) -> tuple[str, float]:
        """The remedy that was tried least often, cheapest first, and when it is due."""
        # After a refusal a harsher remedy would only do harm.
        action = next(iter(drift.remedies)) if self.refused else min(drift.remedies, key=self.tried.count)
        if self._has_new_inputs(drift):
            return action, 0
        if self.outages:
            # The first pause is a thirtieth of the longest, and each doubles the last.
            return action, self.ended + drift.longest_pause * min(1, 2 ** min(self.outages, 10) / 60)
        if action not in self.tried and not self.refused:
            return action, 0
        return action, self.ended + min(SLOWEST_RETRY, 5 * 3 ** min(len(self.tried) - 1, 10))

    def start(self, drift: Drift, action: str) -> asyncio.Task[None]:
        if self._has_new_inputs(drift):
            self.outages = 0
        self.drift, self.action, self.progress = drift, action, ""
        self.running = asyncio.create_task(self._attempt(drift, action))
        return self.running

    def _has_new_inputs(self, drift: Drift) -> bool:
        return self.drift is not None and drift.inputs != self.drift.inputs

    def _advance(self, progress: str) -> None:
        self.progress = progress
        self.waiting_since = None
        if self.outages:
            self.error = None

    async def _attempt(self, drift: Drift, action: str) -> None:
        progress_sink.set(self._advance)
        log.info("%s Trying to %s.", drift.message, action)
        try:
            await drift.remedies[action]()
        except Exception as error:
            self.error, self.refused = status_message(error), isinstance(error, Refused)
            log.warning("%s Could not %s: %s", drift.message, action, self.error)
            if is_outage(error):
                self.outages += 1
                self.waiting_since = self.waiting_since or time.time()
            else:
                self.tried, self.outages = [*self.tried, action], 0
        else:
            self.tried = [] if drift.paced else [*self.tried, action]
            self.error, self.refused, self.outages = None, False, 0
            if drift.cause is Cause.DAMAGE:
                self.repairs.append(f"{drift.message} The operator had to {action}.")
        finally:
            self.ended = time.time()
