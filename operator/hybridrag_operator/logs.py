"""One JSON object a line, each with the stack that it is about."""

import logging
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

current_stack: ContextVar[str | None] = ContextVar("current_stack", default=None)


def _add_stack(record: logging.LogRecord) -> bool:
    record.stack = current_stack.get()
    return True


def configure() -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        JsonFormatter("{levelname}{name}{message}", style="{", rename_fields=names, timestamp=True)
    )
    handler.addFilter(_add_stack)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("hybridrag_operator").setLevel(logging.INFO)
