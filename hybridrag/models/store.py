"""Where packed models are kept: those of the image beside Python, and any other in the user's cache."""

import os
import sys
from pathlib import Path

from hybridrag.values import fingerprint

PACKING = 1
"""Raise this when packing gives another archive, so that no earlier one is taken from a cache."""
IN_IMAGE = Path(sys.prefix, "models")


def user_cache() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hybridrag")


def cache() -> Path:
    return user_cache() / "models"


def file_name(name: str, revision: str | None) -> str:
    return f"{Path(name).name}-{fingerprint(name, revision, PACKING)}.zip"


def find(name: str, revision: str | None) -> Path | None:
    """The archive of this very commit or digest, if it has been made."""
    return next(
        filter(Path.exists, (folder / file_name(name, revision) for folder in (IN_IMAGE, cache()))), None
    )
