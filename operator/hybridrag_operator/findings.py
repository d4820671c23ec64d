"""What a step can find. A step that finds nothing is in sync."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto

from hybridrag.errors import HybridRagError

Remedy = Callable[[], Awaitable[object]]


class Cause(Enum):
    """Why there is a difference."""

    DAMAGE = auto()
    """Mending it counts as a repair, if the step had been in sync."""
    CHANGE = auto()
    """Someone asked for it."""
    ROUTINE = auto()
    """Housekeeping, during which the step stays in sync."""


@dataclass(frozen=True)
class Drift:
    """A difference that the operator can mend. One remedy at a time runs for each subject."""

    subject: str
    problem: str
    """It follows the subject in a sentence, as "is missing" does."""
    remedies: Mapping[str, Remedy]
    """Each remedy, by a phrase for what it does. The cheapest comes first."""
    cause: Cause = Cause.DAMAGE
    _: KW_ONLY
    consequence: str | None = None
    """What `hybridrag plan` warns of."""
    paced: bool = False
    """The step decides when this recurs, so a remedy that worked is not held against the next one."""
    longest_pause: float = 60
    """Seconds between attempts, at most, while the remedy fails for a cause that may pass."""
    inputs: object = None
    """What the remedy depends on. When that changes, a failed remedy is tried again at once."""
    is_quiet: bool = False
    """The step itself tells of a failure of this routine remedy, so the loop does not."""

    @property
    def message(self) -> str:
        return f"{self.subject} {self.problem}."


@dataclass(frozen=True)
class Waiting:
    """Time or a person will mend it. It stalls the stack once `progress` has stood still for long."""

    subject: str
    message: str
    progress: object = None
    error: Exception | None = field(default=None, compare=False)
    """What the message was made from, if anything."""


@dataclass(frozen=True)
class Blocked:
    """Only a person can mend it."""

    message: str


@dataclass
class Needs(Exception):
    """Another step must get further first. A step yields this if a part of it waits, or else raises it."""

    step: str
    consequence: str | None = None

    @property
    def message(self) -> str:
        return f"Waits for the step {self.step}."


Finding = Drift | Waiting | Blocked | Needs
Findings = AsyncIterator[Finding]


def foreign(subject: str) -> Blocked:
    return Blocked(f"{subject} exists and is not this stack's. Delete it, or give the stack another name.")


class Refused(HybridRagError):
    """Raised by a remedy that has learnt that trying harder will not help."""


progress_sink: ContextVar[Callable[[str], None]] = ContextVar("progress_sink")


def report_progress(text: str) -> None:
    """Shows in the status how far the running remedy is."""
    progress_sink.get()(text)
