"""Documents as they are written, and hits as they come back."""

import json
from hashlib import sha256
from operator import not_
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, JsonValue

from hybridrag.currency.dates import day_of
from hybridrag.spec import API
from hybridrag.values import fingerprint, listed

Origin = Literal["spec", "cli", "api"]
SearchedInstead = Annotated[
    dict[str, list[str]],
    Field(exclude_if=not_, description="For each word or phrase that no document has, what took its place"),
]
FILTER_FIELDS = ["source", "tags", "path", "id", "origin"]
LONGEST_TAG = 1024
"""The index ignores a tag that is longer than this many UTF-16 units."""
UPDATED, OUTDATED, EDITION, SHOWN = (
    "hybridragUpdated",
    "hybridragOutdated",
    "hybridragEdition",
    "hybridragShown",
)
"""Indexed fields of a record. `updated` and `outdated` are not, since other clients put anything there."""
SHOWS = "hybridragShows"


def _day(value: object) -> str | None:
    if not (day := day_of(value)) and value is not None:
        raise ValueError("should be a date, such as 2026-03-01")
    return day


Updated = Annotated[str | None, Field(description="The day it last changed. Absent if that is unknown")]
Outdated = Annotated[
    bool, Field(exclude_if=not_, description="True if it is archived, superseded or an older version")
]
Shown = Annotated[dict[str, JsonValue], Field(exclude_if=not_, description="Values that its source names")]


def record_key(source: str, id: str) -> str:
    """Gives a document's `_id`. In the source `api` it is the id itself, as a plain client would have it."""
    return id if source == API else sha256(f"{source}\0{id}".encode()).hexdigest()


def tag(key: str, value: JsonValue) -> str:
    """Turns one metadata value into the keyword that filters match."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    return key.replace("\\", "\\\\").replace("=", "\\=") + "=" + text


def indexed(tag: str) -> str:
    """A tag that is too long for the index is matched by its digest."""
    units = tag.encode("utf-16-le", "replace")
    return tag if len(units) <= 2 * LONGEST_TAG else f"{tag[:400]}={sha256(units).hexdigest()}"


class StoredPassage(BaseModel):
    """A passage as the index stores it: the fields of a `Passage`, with its vector."""

    text: str
    vector: list[float] | None = None
    """None until it is embedded."""
    refused: bool | None = None
    """True if it has no vector because the model or the index would not take it."""
    page: int | None = None
    offset: int | None = None
    heading: str | None = None
    anchor: str | None = None
    lead: int | None = None
    tail: int | None = None
    gap: str | None = None
    digest: str | None = None
    """A hash of the text that was embedded."""


class Edition(BaseModel):
    """Says that a document is one version or translation of a page that has others."""

    page: str
    """A key that they all share."""
    version: str = ""
    language: str = ""
    figures: str = ""
    """The first numbers in its text, if it may be a translation. A real one has those of its original."""


class Document(BaseModel):
    """One text to be found. Its source and its id together identify it."""

    id: str
    title: str = ""
    body: str
    """Markdown or plain text. A form feed ends a page."""
    source: str = API
    origin: Origin = "api"
    path: str | None = None
    """The file it came from, within its source."""
    url: str | None = None
    revision: str | None = None
    updated: Annotated[str | None, BeforeValidator(_day)] = None
    """The day it last changed, as YYYY-MM-DD."""
    outdated: Outdated = False
    metadata: dict[str, JsonValue] = {}
    shown: Annotated[list[str], Field(exclude_if=not_, serialization_alias=SHOWS)] = []
    """The keys of `metadata` that its hits carry."""
    edition: Annotated[Edition | None, Field(serialization_alias=EDITION)] = None
    embedder: str | None = None
    """The id of the embedder that made `passages`. An index with the same one stores them as they are."""
    passages: list[StoredPassage] | None = None
    extra: dict[str, JsonValue] = {}
    """Fields that another OpenSearch client gave the record. They are kept, and not searched."""

    @property
    def key(self) -> str:
        return record_key(self.source, self.id)

    @property
    def tags(self) -> list[str]:
        """A tag for each metadata value, and then any tags that another client added."""
        own = self.extra.get("tags")
        return [
            tag(key, value) for key, values in sorted(self.metadata.items()) for value in listed(values)
        ] + [str(value) for value in (own if isinstance(own, list) else ())]

    @property
    def text_hash(self) -> str:
        """A hash of the title, body, path, URL and tags. The ingest pipeline computes the same."""
        parts = [self.title, self.body, self.path or "", self.url or "", *self.tags]
        return sha256("\0".join(parts).encode()).hexdigest()

    @property
    def hash(self) -> str:
        """`text_hash`, and after it a hash of the date and the other marks, if it has any."""
        marks = [self.updated, self.outdated, self.shown, self.edition and self.edition.model_dump()]
        return self.text_hash + (fingerprint(*marks) if any(marks) else "")

    @property
    def shown_metadata(self) -> dict[str, JsonValue]:
        return {key: self.metadata[key] for key in self.shown if key in self.metadata}

    def fields(self, *, without: set[str]) -> dict[str, Any]:
        """Its fields by their stored names. Another client's own way to write the same date is kept."""
        fields = self.model_dump(exclude={"extra", *without}, exclude_none=True, by_alias=True)
        extra = {name: value for name, value in self.extra.items() if name not in fields}
        if self.updated and day_of(self.extra.get("updated")) == self.updated:
            extra["updated"] = self.extra["updated"]
        return fields | extra

    def record(self) -> dict[str, Any]:
        shown = self.shown_metadata and json.dumps(self.shown_metadata, ensure_ascii=False)
        marks = {UPDATED: self.updated, OUTDATED: self.outdated, SHOWN: shown}
        derived: dict[str, Any] = {"tags": list(map(indexed, self.tags)), "hash": self.hash}
        derived |= {name: value for name, value in marks.items() if value}
        return self.fields(without={"passages", "embedder"}) | derived


class RecordInfo(NamedTuple):
    """One record in the listing of an index: what a sync needs to compare it with its file."""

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


class Excerpt(BaseModel):
    """A passage of a hit, or several that follow one another."""

    text: str
    heading: str = Field(description="The headings above it, outermost first, with ' > ' between them")
    offset: int = Field(description="Where it starts in the document. get_document reads on from there")
    page: int | None = None
    url: str | None = Field(default=None, description="A link to its section or page")


class DocumentSummary(BaseModel):
    """A document without its text."""

    id: str
    title: str
    source: str
    path: str | None = None
    url: str | None = None
    revision: str | None = None
    updated: Updated = None
    outdated: Outdated = False
    metadata: Shown = {}


class MatchingLine(BaseModel):
    """A line that holds the text that a list was asked for. Of a long one, only the part around that text."""

    line: int = Field(description="Its number in the document's text")
    offset: int = Field(description="Where `text` starts in the document. get_document reads on from there")
    text: str


class ListedDocument(DocumentSummary):
    """A document in a list."""

    lines: list[MatchingLine] = Field(
        default=[], exclude_if=not_, description="The first that hold `contains`"
    )
    more_lines: bool = Field(default=False, exclude_if=not_, description="True if further lines hold it")


class DocumentList(BaseModel):
    """One page of a list of documents, by source and then by id."""

    documents: list[ListedDocument]
    total: int = Field(description="Documents on all pages together")
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page; null on the last")
    warning: str | None = None
    """Set when the filter names something that no document has."""


class Copy(BaseModel):
    """Another copy, version or translation of a hit."""

    id: str
    source: str | None = Field(default=None, description="Absent if it is the hit's own")
    outdated: Annotated[bool, Field(exclude_if=not_)] = False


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
    updated: Updated = None
    outdated: Outdated = False
    metadata: Shown = {}
    copies: list[Copy] = Field(
        default=[], exclude_if=not_, description="Its other copies, versions and translations, newest first"
    )
    more_copies: int = Field(default=0, exclude_if=not_, description="How many more there are")
    page: int | None = None
    passages: list[Excerpt] = Field(
        default=[], description="Its share of the best passages of all hits, best first. It may be empty"
    )
    key: str = Field(default="", exclude=True)


class Results(BaseModel):
    """The hits of a search, best first."""

    hits: list[Hit]
    warning: str | None = None
    """Set when the hits are weak, by keyword alone or unfinished, or a filter names what no document has."""
    weak: bool = Field(default=False, description="True when nothing found is close to the query")
    keyword_only: bool = Field(default=False, description="True when meaning played no part in the search")
    unfinished: bool = Field(default=False, description="True when the index is still being filled")
    searched_instead: SearchedInstead = {}
