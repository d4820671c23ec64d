"""Records in JSON and JSON Lines, streamed."""

import json
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain

import ijson

from hybridrag.documents import limits
from hybridrag.documents.formats import Input
from hybridrag.documents.formats.records import EMPTY, entries, missing_role, no_such_field, normal
from hybridrag.documents.formats.text import decoded, refuse_binary
from hybridrag.documents.model import Item, Unreadable


def read_json_lines(file: Input) -> Iterator[Item]:
    return entries(file, _lines(file))


def read_json(file: Input) -> Iterator[Item]:
    """A list of records, an object that holds such a list, or records one after another."""
    return entries(file, ((f"record {number}", record) for number, record in enumerate(_values(file), 1)))


def _lines(file: Input) -> Iterator[tuple[str, object]]:
    text, empty = decoded(file), True
    for number, line in enumerate(iter(lambda: text.readline(limits.RECORD_CHARACTERS), ""), 1):
        if len(line) == limits.RECORD_CHARACTERS:
            raise Unreadable(f"line {number} is over the limit of {limits.in_mib(len(line))}. Split it.")
        # Joining files with cat leaves their byte-order marks in the middle.
        if not (line := refuse_binary(line).lstrip("\ufeff").strip()):
            continue
        empty = False
        try:
            yield f"line {number}", json.loads(line, strict=False)
        except json.JSONDecodeError as error:
            cause = f"is not JSON ({error.msg}, column {error.colno}). Write one whole object on each line."
            yield f"line {number}", Unreadable(cause)
    if empty:
        raise Unreadable(EMPTY)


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
        detail = " ".join(str(error).split()).removesuffix("(right here) ------^").strip()
        raise Unreadable(f"is not valid JSON ({detail[:200]}). Mend it, or exclude it.") from error


Events = Iterator[tuple[str, object]]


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
        head = [element for _, element in zip(range(1), elements, strict=False)]
        if head and _is_record(file, head[0]) and not _is_record(file, record):
            wraps = True
            yield from chain(head, elements)
        else:
            record[str(key)] = [*head, *elements]
    if not wraps or _is_record(file, record):
        yield _explained(file, record)


def _explained(file: Input, record: dict[str, object]) -> object:
    """When a wrapper's records lack a field, the message should list their fields and not the wrapper's."""
    if not _is_record(file, record):
        for value in record.values():
            if isinstance(value, list) and value and isinstance(value[0], dict):
                role = missing_role([*map(normal, value[0])], file.fields) or "body"
                return Unreadable(no_such_field(role, value[0], file.fields))
    return record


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
