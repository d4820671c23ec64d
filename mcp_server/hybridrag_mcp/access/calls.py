"""What a tool tells the middleware: why it refuses a call, and which documents the call touched."""

from collections.abc import Iterable
from contextvars import ContextVar

logged: ContextVar[dict[str, list[str]]] = ContextVar("logged")


def log_documents(ids: Iterable[str] = (), *, sources: Iterable[str] = ()) -> None:
    """Adds document ids and sources to the current call's log line."""
    if line := logged.get(None):
        line["documents"].extend(id[:512] for id in ids)
        line["sources"].extend(sources)


class Refusal(Exception):
    """A call that is not served. `outcome` is its label in the log and the metrics."""

    def __init__(self, outcome: str, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome
