"""What reading a file gives. These are plain dataclasses, so that the parser process starts quickly."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hybridrag.errors import InvalidInput


class Unreadable(InvalidInput):
    """A file or record cannot be indexed. The message continues a sentence that starts with its name."""


class UnreadableForNow(Unreadable):
    """A file cannot be fetched, for a reason that may pass."""


@dataclass(frozen=True)
class File:
    """One file of a source."""

    # Relative to the folder, with forward slashes, and composed the same way on every system.
    path: str
    location: Path
    # Where a download came from, and the extension that its media type adds to a path that has none.
    url: str | None = None
    extension: str = ""
    # The encoding to assume if the file declares none. None stands for UTF-8.
    encoding: str | None = None
    # Whether the user asked for it by its name or extension, and not only by its folder.
    named: bool = False

    @property
    def name(self) -> str:
        """The name that decides the file's format."""
        return self.path + self.extension


@dataclass(frozen=True)
class Parsed:
    """A document as it was read from its file, before the sync adds its source and link."""

    id: str
    title: str
    body: str
    url: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    # The remaining fields of a line that `hybridrag export` wrote.
    exported: dict[str, Any] | None = None
    # What it says of itself: the day it last changed, that it is outdated, or that it is not yet in force.
    updated: str | None = None
    outdated: bool = False
    provisional: bool = False


@dataclass(frozen=True)
class Problem:
    """Something that should have been indexed and was not."""

    path: str
    cause: str
    # The same bytes may well succeed next time, so what the file or folder gave earlier is kept.
    transient: bool = False

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@dataclass(frozen=True)
class Skipped:
    """Something left out by design, such as an image or an empty file."""

    path: str
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


@dataclass(frozen=True)
class Withheld(Skipped):
    """Something that its author or the spec does not want published, such as a draft."""


@dataclass(frozen=True)
class Empty(Skipped):
    """A file with no records, or a record with no text. If it gave documents before, a sync keeps them."""

    # The record's id, or None if the whole file is empty.
    id: str | None = None


@dataclass(frozen=True)
class FieldNames:
    """The user's names for the fields of a record. None stands for the usual names."""

    id: str | None = None
    title: str | None = None
    body: str | None = None
    url: str | None = None
    metadata: tuple[str, ...] = ()
    updated: str | None = None


Item = Parsed | Problem | Skipped


class IdClaims:
    """Keeps ids unique within a source. The first file to give an id keeps it."""

    def __init__(self) -> None:
        self._paths: dict[tuple[str, str], str] = {}

    def __contains__(self, key: tuple[str, str]) -> bool:
        return key in self._paths

    def __len__(self) -> int:
        return len(self._paths)

    def claim(self, source: str, id: str, path: str) -> Problem | None:
        if (first := self._paths.get((source, id))) is None:
            self._paths[source, id] = path
            return None
        where = "earlier in this file" if first == path else f"in {first}"
        cause = f'has the duplicate id "{id}", first seen {where}. Only the first is indexed; change one.'
        # The other file may be the one that changes.
        return Problem(path, cause, transient=first != path)
