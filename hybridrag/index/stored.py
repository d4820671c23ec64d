"""What a stored record means. Any OpenSearch client may have written it, so no field's type is trusted."""

import json
import math
from contextlib import suppress
from typing import Any, get_args

from pydantic import TypeAdapter, ValidationError

from hybridrag.currency.dates import day_of
from hybridrag.index.layout import LANGUAGE, STAMP, TEXT_KEY
from hybridrag.opensearch.replies import SearchHit
from hybridrag.records import (
    EDITION,
    OUTDATED,
    SHOWN,
    SHOWS,
    UPDATED,
    Document,
    Edition,
    Origin,
    StoredPassage,
    record_key,
)
from hybridrag.spec import API
from hybridrag.values import Json, fingerprint

SUMMARY_FIELDS = ["id", "title", "source", "path", "url", "revision", "updated", "outdated", SHOWN]
TEXT_FIELDS = [*SUMMARY_FIELDS, "body", "origin", "metadata", SHOWS, EDITION]
WITHOUT_PASSAGES = ["passages", "passages.*"]
"""Excludes passages from `_source`. Without the second pattern, k-NN still reads an old format's vectors."""

DEEPEST = 90
"""Values that are nested deeper than this become text. OpenSearch takes 1,000 levels, pydantic far fewer."""
LONG_RECORD = 150
FIRST_SAFE_FORMAT = 3
"""Earlier formats give wrong vectors to a record with LONG_RECORD passages or more."""

_OWN_FIELDS = {
    *TEXT_FIELDS,
    "tags",
    "hash",
    "embedder",
    "passages",
    STAMP,
    LANGUAGE,
    TEXT_KEY,
    UPDATED,
    OUTDATED,
}
_PASSAGES = TypeAdapter(list[StoredPassage])


def stamp(key: str, version: int) -> str:
    """Hashes a key with the `_version` that its record is about to get. A later write breaks the match."""
    return fingerprint(key, version)


def is_stamped(hit: SearchHit) -> bool:
    """Whether hybridrag's writer was the last to write the record."""
    return hit.get("fields", {}).get(STAMP) == [stamp(hit["_id"], hit["_version"])]


def as_text(value: object) -> str:
    """Gives the text that OpenSearch indexes for a value, which may be a number or a list."""
    text = (item if isinstance(item, str) else json.dumps(item) for item in _flattened(value))
    return "\n".join(text).encode(errors="replace").decode()


def summary_fields(key: str, record: Json) -> Json:
    """Reads a record's `DocumentSummary` fields."""
    fields = _names(key, record) | marks_of(record)
    with suppress(ValueError, TypeError):
        fields["metadata"] = dict(json.loads(record.get(SHOWN, "{}")))
    return fields


def marks_of(record: Json) -> Json:
    """Reads a document's date and its other marks, from a record or a line of an export."""
    marks: Json = {"updated": _day(record.get("updated")), "outdated": record.get("outdated") is True}
    marks["edition"] = None
    with suppress(ValidationError):
        marks["edition"] = (record.get(EDITION) and Edition.model_validate(record[EDITION])) or None
    return marks | {"shown": list(map(as_text, _flattened(record.get(SHOWS))))}


def extra_of(record: Json) -> Json:
    """The fields that another client gave a record, with any date or mark that is not written as ours."""
    extra = {name: value for name, value in record.items() if name not in _OWN_FIELDS}
    if "updated" in record and not (_day(record["updated"]) and len(record["updated"]) == len("YYYY-MM-DD")):
        extra["updated"] = record["updated"]
    if record.get("outdated", True) is not True:
        extra["outdated"] = record["outdated"]
    return extra


def _day(value: object) -> str | None:
    """Only a text that starts with YYYY-MM-DD counts, since the ingest pipeline must read it too."""
    return day if isinstance(value, str) and (day := day_of(value)) and value.startswith(day) else None


def _names(key: str, record: Json) -> Json:
    """A record's source and id count only if they give its key."""
    source, id = as_text(record.get("source")), as_text(record.get("id"))
    if record_key(source, id) != key:
        source, id = API, key
    given = [name for name in ("title", "path", "url", "revision") if record.get(name) is not None]
    return {"id": id, "source": source, "title": ""} | {name: as_text(record[name]) for name in given}


def document_of(key: str, record: Json) -> Document:
    """Reads a record as a document with no passages. A value that does not fit its field becomes metadata."""
    fields = _names(key, record) | marks_of(record)

    def is_displaced(name: str) -> bool:
        return as_text(record.get(name)) not in ("", fields[name])

    is_foreign = is_displaced("id") or is_displaced("source") or record.get("origin") not in get_args(Origin)
    fields["origin"] = "api" if is_foreign else record["origin"]
    displaced = {name: record[name] for name in ("id", "source", "origin") if is_displaced(name)}
    if not isinstance(metadata := record.get("metadata"), dict):
        metadata = {} if metadata is None else {"metadata": metadata}
    extra = extra_of(record)
    if own_tags := [tag for tag in tags_of(record) if "=" not in tag]:
        extra["tags"] = own_tags
    return Document(
        **fields,
        body=as_text(record.get("body")),
        metadata=_writable(displaced | metadata),
        extra=_writable(extra),
    )


def follows_from(document: Document, record: Json) -> bool:
    """Whether the record's derived fields are its document's."""
    derived, names = document.record(), ("id", "source", "origin", "tags", UPDATED, OUTDATED, SHOWN)
    has_hash = record.get("hash") in (derived["hash"], document.text_hash)
    return has_hash and all(record.get(name) == derived.get(name) for name in names)


def is_unedited(document: Document, record: Json) -> bool:
    """Whether the record's passages were made from the text that it has now."""
    return as_text(record.get("hash")).startswith(document.text_hash)


def with_vectors(document: Document, record: Json) -> Document:
    """Adds the record's passages to the document, unless they are malformed or belong to another text."""
    try:
        passages = _PASSAGES.validate_python(record.get("passages"))
    except ValidationError:
        return document
    if not (passages and is_unedited(document, record)):
        return document
    return document.model_copy(update={"embedder": as_text(record.get("embedder")), "passages": passages})


def tags_of(record: Json) -> list[str]:
    return list(map(as_text, _flattened(record.get("tags"))))


def passages_of(record: Json) -> list[Json]:
    return _flattened(record.get("passages"))


def _flattened(value: object) -> list[Any]:
    """To OpenSearch, a field holds any number of values, and null is none."""
    if isinstance(value, list):
        return [leaf for item in value for leaf in _flattened(item)]
    return [] if value is None else [value]


def _writable(value: object, depth: int = 0) -> Any:
    """Replaces what JSON can hold but cannot be written again: half a surrogate pair, 1e999, great depth."""
    if depth > DEEPEST or (isinstance(value, float) and not math.isfinite(value)):
        return json.dumps(value)
    if isinstance(value, dict):
        return {as_text(key): _writable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_writable(item, depth + 1) for item in value]
    return as_text(value) if isinstance(value, str) else value


def has_many_vectors(record: Json) -> bool:
    """Whether the record's vectors would be wrong in an index of format 1 or 2.

    Those formats let k-NN keep vectors out of the stored `_source`, and put them back when that is read. To
    find a record's first passage it looks back over 150 Lucene documents, and failing that starts at the
    segment's first. So a longer record was given the vectors of others, and any copy of it has stored those.
    """
    passages = passages_of(record)
    return len(passages) >= LONG_RECORD and any(isinstance(one, dict) and "vector" in one for one in passages)
