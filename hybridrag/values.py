"""Plain JSON values, and their fingerprints."""

import json
from hashlib import sha256
from typing import Any

Json = dict[str, Any]


def fingerprint(*parts: Any) -> str:
    """Equal for equal values. Fingerprints are stored, so the recipe cannot change."""
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
