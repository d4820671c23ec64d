"""What any error means: whether to try again, and what to tell the user."""

import json
import re
import traceback
from enum import Enum, auto

from opensearchpy import TransportError

from hybridrag.errors import HybridRagError, ModelError, TaskFailed, Unavailable
from hybridrag.opensearch.replies import explain, failure_of, http_status, open_breaker

NOT_NOW = (None, 409, 502, 503, 504)
"""HTTP statuses that are worth a retry. None stands for no answer."""
# A shard that recovers answers 404, and a new cluster takes a moment to make its key for credentials.
STARTING = re.compile("no_shard_available|master key timed out")


class Failure(Enum):
    """What would come of sending the same request again."""

    RETRY = auto()
    """It may work in a moment."""
    OVERLOADED = auto()
    """It may work once the server has less to do."""
    PERMANENT = auto()
    """It fails again, until the request or the server is changed."""


def classify(error: Exception) -> Failure:
    if isinstance(error, TransportError):
        status, said = http_status(error), json.dumps(failure_of(error))
    elif isinstance(error, Unavailable) and not isinstance(error, TaskFailed):
        status, said = error.status, ""
    else:
        return Failure.PERMANENT
    if status == 429 or open_breaker(said):
        return Failure.OVERLOADED
    if isinstance(error, ModelError):
        return Failure.RETRY if error.transient else Failure.PERMANENT
    return Failure.RETRY if status in NOT_NOW or STARTING.search(said) else Failure.PERMANENT


def message_for(error: HybridRagError | TransportError) -> str:
    """Describes the error in words that are safe to show a user."""
    if isinstance(error, TransportError):
        return open_breaker(failure_of(error)) or f"{explain(error)}."
    return str(error)


def cause_of_failure(error: Exception) -> str:
    """Describes why a Job failed, for the operator. An unexpected error also goes to the Job's log."""
    if isinstance(error, HybridRagError | TransportError):
        return message_for(error)
    traceback.print_exception(error)
    cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"The Job met an unexpected error ({cause} in {place.name}, line {place.lineno})."
