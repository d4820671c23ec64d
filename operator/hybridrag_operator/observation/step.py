"""What a step is, and one run of it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from opensearchpy import TransportError

from hybridrag.errors import HybridRagError
from hybridrag.failures import message_for
from hybridrag_operator.findings import Finding, Findings, Needs, Waiting
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.platform import PlatformError

log = logging.getLogger(__name__)

Step = Callable[[Stack], Findings]
"""Observes without writing. It yields what differs, and publishes at most one fact."""

UNKNOWN = "Observation"
"""The subject of the wait that an error in a step becomes."""


@dataclass(frozen=True)
class Observation:
    """What a step found in one pass."""

    findings: list[Finding]
    is_complete: bool
    """Whether the step ran to its end. If not, what it did not get as far as is unknown."""


async def observe(step: Step, stack: Stack) -> Observation:
    """Unknown is not absent: an error ends the step with a wait, never with a remedy."""
    findings: list[Finding] = []
    try:
        async for finding in step(stack):
            findings.append(finding)
    except Needs as needs:
        return Observation([*findings, needs], is_complete=False)
    except Exception as error:
        if isinstance(error, PlatformError) and error.status is None:
            raise  # That says nothing about the stack, and no status could be written.
        return Observation(
            [*findings, Waiting(UNKNOWN, status_message(error), error=error)], is_complete=False
        )
    return Observation(findings, is_complete=True)


def status_message(error: Exception) -> str:
    """What the status says of an error in a step or a remedy. An unexpected one goes to the log."""
    if isinstance(error, HybridRagError | TransportError):
        return message_for(error)
    log.error("Unexpected error", exc_info=error)
    return f"The operator met an unexpected {type(error).__name__}; its log has more."
