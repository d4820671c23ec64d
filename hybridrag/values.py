"""Plain JSON values, their fingerprints, and counts in words."""

import json
from hashlib import sha256
from typing import Any

Json = dict[str, Any]


def fingerprint(*parts: Any) -> str:
    """Hashes JSON values. Fingerprints are stored, so the way they are computed must not change."""
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def listed(value: object) -> list[Any]:
    """Gives the values of a field that holds either one or a list of them."""
    return value if isinstance(value, list) else [value]


def counted(number: int, noun: str) -> str:
    """Gives a count with its noun, as in "1 document" and "1,200 documents"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
