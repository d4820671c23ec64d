"""Each line of the operator's log names the stack that it is about."""

import logging
from contextvars import ContextVar

from hybridrag.runtime.logs import log_as_json

current_stack: ContextVar[str | None] = ContextVar("current_stack", default=None)


def _add_stack(record: logging.LogRecord) -> bool:
    record.stack = current_stack.get()
    return True


def configure() -> None:
    log_as_json("hybridrag_operator").addFilter(_add_stack)
