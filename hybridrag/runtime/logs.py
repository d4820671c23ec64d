"""The log of the operator and of the server: one JSON object a line."""

import logging

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter


def log_as_json(*verbose: str) -> logging.Handler:
    """Sets up logging. The `verbose` loggers log at INFO, and all others only warn."""
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    hidden = [*RESERVED_ATTRS, "color_message"]
    fields = [*names, "message"]
    handler.setFormatter(JsonFormatter(fields, rename_fields=names, reserved_attrs=hidden, timestamp=True))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    for name in verbose:
        logging.getLogger(name).setLevel(logging.INFO)
    return handler
