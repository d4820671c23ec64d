"""The names of versions, and their order."""

import re

STABLE, CURRENT = ("stable",), ("", "latest", "current")
UNRELEASED = ("next", "dev", "devel", "development", "main", "master", "nightly", "unstable", "unreleased")
OLD = "old"
NUMBER = r"\d+(?:\.(?:\d+|x)){0,2}"
"""Such as 2, 2.8, 2.x and 2.8.1."""


def numbers_of(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def is_released(version: str) -> bool:
    return version in (*STABLE, *CURRENT, OLD) or bool(re.fullmatch(NUMBER, version))


def newness(version: str) -> tuple[int, ...]:
    """Sorts versions so that the one which readers should get comes last. One with no name is current."""
    if not is_released(version):
        return (1,)
    if version == OLD:
        return (0,)
    return (4,) if version in STABLE else (3,) if version in CURRENT else (2, *numbers_of(version))
