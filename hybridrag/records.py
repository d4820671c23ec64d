"""Documents as they are written, and hits as they come back."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, JsonValue

from hybridrag.spec import API

Origin = Literal["spec", "cli", "api"]


def record_key(source: str, id: str) -> str:
    """OpenSearch's `_id`. For `api` it is the id itself, as a plain client would choose it."""
    return id if source == API else sha256(f"{source}\0{id}".encode()).hexdigest()


def tag(key: str, value: JsonValue) -> str:
    """One metadata value as the keyword that filters match."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return key.replace("\\", "\\\\").replace("=", "\\=") + "=" + text


class Passage(BaseModel):
    """A part of a document's body, with its vector."""

    text: str
    vector: list[float]
    page: int | None = None


class Document(BaseModel):
    """One text to be found. Its source and its id together identify it."""

    id: str
    title: str = ""
    body: str
    """A form feed ends a page."""
    source: str = API
    origin: Origin = "api"
    path: str | None = None
    """The file it came from, within its source."""
    url: str | None = None
    revision: str | None = None
    metadata: dict[str, JsonValue] = {}
    embedder: str | None = None
    """Who made `passages`. An index with the same embedder takes them as they are."""
    passages: list[Passage] | None = None

    @property
    def key(self) -> str:
        return record_key(self.source, self.id)

    @property
    def tags(self) -> list[str]:
        return [
            tag(key, value)
            for key, values in sorted(self.metadata.items())
            for value in (values if isinstance(values, list) else [values])
        ]

    @property
    def hash(self) -> str:
        """Of all but `revision` and `origin`. The ingest pipeline computes the same."""
        parts = [self.title, self.body, self.path or "", self.url or "", *self.tags]
        return sha256("\0".join(parts).encode()).hexdigest()

    def record(self) -> dict[str, Any]:
        fields = self.model_dump(exclude={"passages", "embedder"})
        return {name: value for name, value in fields.items() if value is not None} | {
            "tags": self.tags,
            "hash": self.hash,
        }


class Entry(NamedTuple):
    """What a listing tells of a record."""

    key: str
    id: str
    source: str
    origin: Origin
    path: str | None
    hash: str
    revision: str | None = None


class Rejection(NamedTuple):
    """A document that the index will not take, however often it is sent."""

    document: Document
    reason: str


class Filter(BaseModel):
    """Which documents count."""

    sources: list[str] = []
    """Any of these."""
    metadata: dict[str, JsonValue] = {}
    """All of these keys; a list matches any of its values."""

    def clauses(self) -> list[dict[str, Any]]:
        by_source = [{"terms": {"source": self.sources}}] if self.sources else []
        return by_source + [
            {"terms": {"tags": [tag(key, v) for v in (value if isinstance(value, list) else [value])]}}
            for key, value in self.metadata.items()
        ]

    def admits(self, source: str, tags: Iterable[str]) -> bool:
        """The verdict of `clauses`, for a record that was read by its key."""
        held = {"source": {source}, "tags": set(tags)}
        return all(
            held[field].intersection(values)
            for clause in self.clauses()
            for field, values in clause["terms"].items()
        )


class Hit(BaseModel):
    """A document that a search found."""

    id: str
    title: str
    score: float
    passage: str = Field(description="The part of the document that matches best")
    source: str
    path: str | None = None
    url: str | None = None
    revision: str | None = None
    page: int | None = None
    key: str = Field(default="", exclude=True)
    position: int = Field(default=0, exclude=True)
    """The passage's place among the document's."""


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


Caveat = KeywordOnly | UnknownSource


class Results(BaseModel):
    """The hits of a search, best first."""

    hits: list[Hit]
    warning: str | None = None
    """Set when the hits are by keyword alone, or a filter names a source that has no documents."""
    caveat: Caveat | None = Field(default=None, exclude=True)
    """What the warning says, for a program to act on."""
