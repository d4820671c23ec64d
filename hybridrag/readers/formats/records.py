"""Turns a row of CSV or a JSON object into a document."""

import json
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Any

from hybridrag.currency.dates import day_of, stated_day
from hybridrag.currency.notices import says_outdated
from hybridrag.readers.formats import Input, as_text, flat_metadata
from hybridrag.readers.model import Empty, FieldNames, Item, Parsed, Problem, Unreadable

# The key that identifies a line of `hybridrag export`, so that a user's own "source" column is never obeyed.
EXPORT_KEY = "hybridragExport"
EXPORT_FORMAT = 3
"""The value of EXPORT_KEY. An export of an index of format 1 or 2 has 1."""

_USUAL = {"id": ("id", "_id"), "title": ("title",), "body": ("body", "text", "content"), "url": ("url",)}
_ROUNDED_BY_A_SPREADSHEET = re.compile(r"\d[.,]\d+E\+\d+")
_LINE_END = re.compile(r"\r\n?|\f")
_HTML = re.compile(
    r"(?i)</(a|b|div|em|h\d|i|li|p|span|strong|su[bp]|td)>|<br ?/?>|&(nbsp|amp|quot|lt|gt|#\d+);"
)


class NoRecords(Unreadable):
    """The file holds no records: it is empty, or holds something else."""


class EmptyFile(NoRecords):
    def __init__(self) -> None:
        super().__init__("is empty")


def normal(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def names_for(role: str, fields: FieldNames) -> tuple[str, ...]:
    chosen = getattr(fields, role)
    return (normal(chosen),) if chosen else _USUAL[role]


def missing_role(names: Collection[str], fields: FieldNames) -> str | None:
    """Returns "id" or "body" if none of these normalised field names supplies it."""
    return next((role for role in ("id", "body") if set(names).isdisjoint(names_for(role, fields))), None)


def no_such_field(role: str, names: Iterable[str], fields: FieldNames) -> str:
    wanted = " or ".join(f'"{name}"' for name in names_for(role, fields))
    found = ", ".join(name[:40] for name in list(names)[:12] if name) or "none"
    return (
        f"has no {wanted} field (it has {found}). "
        f"Name the field with --{role}-field or the source's fields.{role}, or exclude the file."
    )


def documents_of(file: Input, records: Iterable[tuple[str, object]]) -> Iterator[Item]:
    """Converts records. Each comes with its place, such as "line 7", and is an Unreadable if damaged."""
    for place, record in records:
        try:
            parsed = _document(record, file)
        except Unreadable as error:
            yield Problem(file.path, f"{place} {error}")
        else:
            yield Empty(file.path, f"{place} has no text", parsed) if isinstance(parsed, str) else parsed


def with_generated_ids(file: Input, records: Iterable[tuple[str, object]]) -> Iterator[tuple[str, object]]:
    """Gives each record that lacks an id a hash of its values, so that its position does not matter."""
    seen: set[str] = set()
    id_names = names_for("id", file.fields)
    for place, record in records:
        if not isinstance(record, dict) or not set(map(normal, record)).isdisjoint(id_names):
            yield place, record
            continue
        # By lines, since the text of a row that has no column for it follows the order of the columns.
        values = sorted(
            (normal(name), line.split())
            for name, value in record.items()
            for line in normal(as_text(value)).splitlines()
        )
        if (digest := sha256(json.dumps(values).encode()).hexdigest()[:16]) not in seen:
            seen.add(digest)
            yield place, record | {id_names[0]: f"{file.path}#{digest}"}


def has_made_up_id(path: str, id: str) -> bool:
    return id == path or id.startswith(f"{path}#")


def _document(record: object, file: Input) -> Parsed | str:
    """Converts one record. If it has no text, returns only its id."""
    fields = file.fields
    if isinstance(record, Unreadable):
        raise record
    if not isinstance(record, dict):
        raise Unreadable("is not an object with an id and a body. Mend it, or exclude the file.")
    if EXPORT_KEY in record:
        return exported(record)
    values = {normal(key): value for key, value in record.items()}
    if not values:
        return ""
    if role := missing_role(values, fields):
        raise Unreadable(no_such_field(role, record, fields))
    id, title, body, url = (_text(values, role, fields) for role in _USUAL)
    if not body and not title:
        return unicodedata.normalize("NFC", id)
    if not id:
        raise Unreadable("has an empty id. Give it one.")
    if _ROUNDED_BY_A_SPREADSHEET.fullmatch(id):
        raise Unreadable(f"has the id {id}, which a spreadsheet rounded. Format the column as text.")
    own = values.get("metadata")
    chosen = {name: values.get(normal(name)) for name in fields.metadata}
    metadata = flat_metadata((own if isinstance(own, dict) else {}) | chosen)
    stated = values | metadata
    return Parsed(
        unicodedata.normalize("NFC", id),
        title,
        _as_markdown(body),
        url or None,
        metadata,
        updated=day_of(values.get(normal(fields.updated))) if fields.updated else stated_day(stated),
        outdated=says_outdated(stated, is_record=True),
    )


def _as_markdown(text: str) -> str:
    """Converts any HTML in a record's text. The HTML reader is imported late, as most records have none."""
    if not _HTML.search(text):
        return text
    from hybridrag.readers.formats.html import html_as_markdown
    from hybridrag.readers.formats.markdown.noise import without_noise

    if text.startswith("<") and "```" not in text:
        return html_as_markdown(text)
    return without_noise(text)


def exported(record: dict[str, Any]) -> Parsed:
    if record[EXPORT_KEY] not in (1, EXPORT_FORMAT):
        raise Unreadable("was exported by a newer hybridrag. Restore it with that version.")
    id, title, body = (record.pop(key, None) for key in ("id", "title", "body"))
    if not (isinstance(id, str) and isinstance(title, str) and isinstance(body, str)):
        raise Unreadable("is an exported document that has lost its id, title or body. Export it again.")
    return Parsed(id, title, body, record.pop("url", None), record.pop("metadata", None) or {}, record)


def _text(values: Mapping[str, Any], role: str, fields: FieldNames) -> str:
    for name in names_for(role, fields):
        value = values.get(name)
        if isinstance(value, dict) and set(value) == {"$oid"}:  # mongoexport
            value = value["$oid"]
        if isinstance(value, list) and role != "id" and all(isinstance(item, str) for item in value):
            value = "\n".join(value)
        if isinstance(value, dict | list):
            raise Unreadable(f'has a list or an object as "{name}". Make it text.')
        if text := _LINE_END.sub("\n", as_text(value)):
            return text
    return ""
