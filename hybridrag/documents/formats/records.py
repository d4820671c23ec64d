"""Turns a row or a JSON object into an entry."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from hybridrag.documents.formats import Input
from hybridrag.documents.model import Fields, Item, Parsed, Problem, Unreadable

# The key that marks a line of `hybridrag export`, so that a user's own "source" column is never obeyed.
EXPORT_MARK = "hybridragExport"

# More often a failed export than a wish to delete every record.
EMPTY = "is empty. Export it again, or remove it."

_USUAL = {"id": ("id", "_id"), "title": ("title",), "body": ("body", "text", "content"), "url": ("url",)}
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d+")
_LINE_END = re.compile(r"\r\n?|\f")


def normal(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def names_for(role: str, fields: Fields) -> tuple[str, ...]:
    chosen = getattr(fields, role)
    return (normal(chosen),) if chosen else _USUAL[role]


def missing_role(names: Collection[str], fields: Fields) -> str | None:
    """The first required role that none of these normalised names fills."""
    return next((role for role in ("id", "body") if set(names).isdisjoint(names_for(role, fields))), None)


def no_such_field(role: str, names: Iterable[str], fields: Fields) -> str:
    wanted = " or ".join(f'"{name}"' for name in names_for(role, fields))
    found = ", ".join(name[:40] for name in list(names)[:12] if name) or "none"
    return (
        f"has no {wanted} field (it has {found}). "
        f"Name the field with --{role}-field or the source's fields.{role}, or exclude the file."
    )


def entries(file: Input, records: Iterable[tuple[str, object]]) -> Iterator[Item]:
    """Each record comes with its place, such as "line 7". One that could not be parsed is an Unreadable."""
    for place, record in records:
        try:
            yield _entry(record, file.fields)
        except Unreadable as error:
            yield Problem(file.path, f"{place} {error}")


def flat_metadata(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Text and lists of text, which is what a filter can match. Nested keys are joined with dots."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            # YAML aliases can nest without end.
            if prefix.count(".") < 2:
                flat |= flat_metadata(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            if texts := [_scalar(item) for item in value if not isinstance(item, dict | list | None)]:
                flat[f"{prefix}{key}"] = texts
        elif text := _scalar(value):
            flat[f"{prefix}{key}"] = text
    return flat


def _entry(record: object, fields: Fields) -> Parsed:
    if isinstance(record, Unreadable):
        raise record
    if not isinstance(record, dict):
        raise Unreadable("is not an object with an id and a body. Mend it, or exclude the file.")
    if EXPORT_MARK in record:
        return _exported(record)
    values = {normal(key): value for key, value in record.items()}
    if role := missing_role(values, fields):
        raise Unreadable(no_such_field(role, record, fields))
    id, title, body, url = (_text(values, role, fields) for role in _USUAL)
    if not id:
        raise Unreadable("has an empty id. Give it one.")
    if _ROUNDED_BY_A_SPREADSHEET.fullmatch(id):
        raise Unreadable(f"has the id {id}, which a spreadsheet rounded. Format the column as text.")
    if not body and not title:
        raise Unreadable(f'(id "{id[:80]}") has no text. Fill it in, or remove it.')
    own = values.get("metadata")
    chosen = {name: values.get(normal(name)) for name in fields.metadata}
    metadata = flat_metadata((own if isinstance(own, dict) else {}) | chosen)
    return Parsed(unicodedata.normalize("NFC", id), title, body, url or None, metadata)


def _exported(record: dict[str, Any]) -> Parsed:
    if record.pop(EXPORT_MARK) != 1:
        raise Unreadable("was exported by a newer hybridrag. Restore it with that version.")
    id, title, body = (record.pop(key, None) for key in ("id", "title", "body"))
    if not (isinstance(id, str) and isinstance(title, str) and isinstance(body, str)):
        raise Unreadable("is an exported document that has lost its id, title or body. Export it again.")
    return Parsed(id, title, body, record.pop("url", None), record.pop("metadata", None) or {}, record)


def _text(values: Mapping[str, Any], role: str, fields: Fields) -> str:
    for name in names_for(role, fields):
        value = values.get(name)
        if isinstance(value, dict) and set(value) == {"$oid"}:  # mongoexport
            value = value["$oid"]
        if isinstance(value, list) and role != "id" and all(isinstance(item, str) for item in value):
            value = "\n".join(value)
        if isinstance(value, dict | list):
            raise Unreadable(f'has a list or an object as "{name}". Make it text.')
        if text := _LINE_END.sub("\n", _scalar(value)):
            return text
    return ""


def _scalar(value: object) -> str:
    if value is None or value != value:  # pandas writes a missing value as NaN
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, float) and value.is_integer():  # and a column of whole numbers as 7.0
        return str(int(value))
    return str(value).strip()
