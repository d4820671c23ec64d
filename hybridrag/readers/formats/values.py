"""The values of a record or of front matter, as text."""

import json
from collections.abc import Mapping
from typing import Any


def flat_metadata(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Text and lists of text, which is what a filter can match. Nested keys are joined with dots."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            # YAML aliases can nest without end.
            if prefix.count(".") < 2:
                flat |= flat_metadata(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            if texts := [as_text(item) for item in value if not isinstance(item, dict | list | None)]:
                flat[f"{prefix}{key}"] = texts
        elif text := as_text(value):
            flat[f"{prefix}{key}"] = text
    return flat


def as_text(value: object) -> str:
    if value is None or value != value:  # pandas writes a missing value as NaN
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, float) and value.is_integer():  # and a column of whole numbers as 7.0
        return str(int(value))
    return str(value).strip()
