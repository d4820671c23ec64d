"""Records in JSON and JSON Lines, streamed."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice

import ijson

from hybridrag.readers import limits
from hybridrag.readers.formats import NOT_NAMED, Input, plain_name
from hybridrag.readers.formats.markup import fenced
from hybridrag.readers.formats.records import (
    EXPORT_KEY,
    EmptyFile,
    NoRecords,
    documents_of,
    missing_role,
    names_for,
    no_such_field,
    normal,
    with_generated_ids,
)
from hybridrag.readers.formats.text import decoded, refuse_binary
from hybridrag.readers.model import Item, Parsed, Unreadable

Records = Iterator[tuple[str, object]]
Events = Iterator[tuple[str, object]]

_RECORD_WITHIN = 1000
"""If none of this many first values is a record, the file holds something else."""
_SETTINGS_BYTES = 10_000
# Such a file is a tool's settings, and no export that was cut short.
_COMMENT_OR_TEMPLATE = re.compile(rb"(?m)^\s*(//|/\*|---$|\{[{%])")


def read_json_lines(file: Input) -> Iterator[Item]:
    return documents_of(file, _if_any_is_a_record(file, _lines(file)))


def read_json(file: Input) -> Iterator[Item]:
    """Reads a list of records, an object that holds such a list, or records one after another."""
    values = ((f"record {number}", record) for number, record in enumerate(_values(file), 1))
    try:
        yield from documents_of(file, _if_any_is_a_record(file, values))
    except EmptyFile:
        raise
    except NoRecords as error:
        if not file.named:
            raise NoRecords(f"is JSON that {NOT_NAMED}. It {error}") from None
        yield _as_text(file)


def _lacks_only_an_id(file: Input, value: dict[str, object]) -> bool:
    names = set(map(normal, value))
    return missing_role(names, file.fields) == "id" and not names.isdisjoint(names_for("body", file.fields))


def _if_any_is_a_record(file: Input, records: Records) -> Records:
    head = []
    for place, value in islice(records, _RECORD_WITHIN):
        head.append((place, value))
        if (
            isinstance(value, Unreadable)
            or _is_record(file, value)
            or (isinstance(value, dict) and EXPORT_KEY in value)
        ):
            return chain(head, records)
    first = next((value for _, value in head if value), None)
    if first is None:
        raise EmptyFile
    if not isinstance(first, dict):
        raise NoRecords("holds no records.")
    # One object by itself is more likely a setting that happens to be named text.
    is_list = len(head) > 1 or plain_name(file.path).suffix.lower() != ".json"
    if is_list and not file.fields.id and _lacks_only_an_id(file, first):
        return with_generated_ids(file, chain(head, records))
    # When a wrapper's records lack a field, the message should list their fields and not the wrapper's.
    lists = (
        value for value in first.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    )
    fields = first if len(head) > 1 else next(lists, [first])[0]
    role = missing_role([*map(normal, fields)], file.fields) or "body"
    if not file.fields.id and not _lacks_only_an_id(file, fields):
        role = "body"
    lack = no_such_field(role, fields, file.fields)
    if getattr(file.fields, role) and (len(head) > 1 or fields is not first):
        raise Unreadable(lack)
    raise NoRecords(f"holds no records: it {lack}")


def _as_text(file: Input) -> Parsed:
    file.stream.seek(0)
    text = decoded(file).read(limits.BODY_CHARACTERS + 1)
    if len(text) > limits.BODY_CHARACTERS:
        raise Unreadable(
            f"holds no records, and is over the limit of {limits.BODY_CHARACTERS:,} characters. Exclude it."
        )
    # One value on each line lets a passage end between them, and escapes become the letters they stand for.
    with suppress(ValueError):
        text = _on_lines(text)
    return Parsed(file.path, plain_name(file.path).name, fenced(text.strip(), "json"))


def _on_lines(text: str) -> str:
    """Indents JSON. Numbers stay as they were typed: 1.10 is not 1.1."""
    value = json.loads(text, parse_float=lambda typed: f"\0{typed}")
    return re.sub(r'"\\u0000([-+.\deE]+)"', r"\1", json.dumps(value, indent=2, ensure_ascii=False))


def _lines(file: Input) -> Records:
    text = decoded(file)
    for number, line in enumerate(iter(lambda: text.readline(limits.RECORD_CHARACTERS), ""), 1):
        if len(line) == limits.RECORD_CHARACTERS:
            raise Unreadable(f"line {number} is over the limit of {limits.in_mib(len(line))}. Split it.")
        # Joining files with cat leaves their byte-order marks in the middle.
        if not (line := refuse_binary(line).lstrip("\ufeff").strip()):
            continue
        try:
            yield f"line {number}", json.loads(line, strict=False)
        except json.JSONDecodeError as error:
            cause = f"is not JSON ({error.msg}, column {error.colno}). Write one whole object on each line."
            yield f"line {number}", Unreadable(cause)


class _Utf8:
    """The file as ijson wants it: bytes, known to be UTF-8, with no byte-order mark."""

    def __init__(self, file: Input) -> None:
        self._text = decoded(file)

    def read(self, size: int) -> bytes:
        return refuse_binary(self._text.read(size)).encode()


def _values(file: Input) -> Iterator[object]:
    events = ijson.basic_parse(_Utf8(file), multiple_values=True)
    try:
        for event, value in events:
            if event == "start_array":
                yield from _elements(events)
            elif event == "start_map":
                yield from _record_or_wrapper(file, events)
            else:
                yield value
    except ijson.JSONError as error:
        file.stream.seek(0)
        if not (start := file.stream.read(_SETTINGS_BYTES).strip(b" \t\r\n\xef\xbb\xbf")):
            return
        if not file.named and _COMMENT_OR_TEMPLATE.search(start):
            raise NoRecords("holds no records, as it has comments or a template's tags.") from error
        detail = " ".join(str(error).split()).removesuffix("(right here) ------^").strip()
        raise Unreadable(f"is not valid JSON ({detail[:200]}). Mend it, or exclude it.") from error


def _elements(events: Events) -> Iterator[object]:
    for event in events:
        if event[0] == "end_array":
            return
        yield _built(event, events)


def _record_or_wrapper(file: Input, events: Events) -> Iterator[object]:
    record: dict[str, object] = {}
    wraps = False
    for event, key in events:
        if event == "end_map":
            break
        first = next(events)
        if first[0] != "start_array":
            record[str(key)] = _built(first, events)
            continue
        elements = _elements(events)
        head = list(islice(elements, 1))
        if head and _is_record(file, head[0]) and not _is_record(file, record):
            wraps = True
            yield from chain(head, elements)
        else:
            record[str(key)] = [*head, *elements]
    if not wraps or _is_record(file, record):
        yield record


def _is_record(file: Input, value: object) -> bool:
    return isinstance(value, dict) and not missing_role([*map(normal, value)], file.fields)


def _built(first: tuple[str, object], events: Events) -> object:
    builder = ijson.ObjectBuilder()
    depth = 0
    for event, value in chain([first], events):
        builder.event(event, float(value) if isinstance(value, Decimal) else value)
        depth += event.startswith("start_") - event.startswith("end_")
        if not depth:
            break
    return builder.value
