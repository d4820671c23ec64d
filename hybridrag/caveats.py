"""Warnings that a search gives with its hits. The text of each class is what the user reads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KeywordOnly:
    """The query could not be embedded, so meaning played no part in the search."""

    cause: str

    def __str__(self) -> str:
        return f"These hits are by keyword only. {self.cause}"


@dataclass(frozen=True)
class UnknownSource:
    """The filter names a source that has no documents."""

    name: str

    def __str__(self) -> str:
        return f"No document has the source {self.name[:100]!r}. cluster_health lists the sources."


@dataclass(frozen=True)
class UnknownKey:
    """The filter names a metadata key that no document has."""

    name: str

    def __str__(self) -> str:
        return f"No document has the metadata key {self.name[:100]!r}. get_document shows a document's keys."


@dataclass(frozen=True)
class UnknownPath:
    """The filter names a path that no document has."""

    name: str

    def __str__(self) -> str:
        return f"No document has a path that starts with {self.name[:200]!r}. list_documents shows the paths."


@dataclass(frozen=True)
class Weak:
    """There are hits, but none is close to the query."""

    def __str__(self) -> str:
        return "Nothing found is close to the query, so the documents probably do not cover it."


@dataclass(frozen=True)
class Restoring:
    """Nothing close was found, and the index is still being restored from a backup."""

    def __str__(self) -> str:
        return "The index is being restored from a backup, so documents are missing. Try again later."


@dataclass(frozen=True)
class Backlog:
    """Documents that are stored, and still wait for vectors."""

    documents: int = 0
    seconds: float | None = None
    """The estimated time until they have them. None while nothing is being embedded."""

    @property
    def time_left(self) -> str | None:
        if self.seconds is None:
            return None
        minutes = round(self.seconds / 60)
        if minutes < 2:
            return "about a minute" if minutes else "under a minute"
        return f"about {minutes} minutes" if minutes < 100 else f"about {round(minutes / 60)} hours"

    def __str__(self) -> str:
        these = "1 document is" if self.documents == 1 else f"{self.documents:,} documents are"
        wait = f" That takes {self.time_left}." if self.time_left else ""
        return f"{these} still to be embedded, and until then found by keyword only.{wait}"


Caveat = Backlog | KeywordOnly | Restoring | UnknownSource | UnknownKey | UnknownPath | Weak
