"""Records in CSV, as spreadsheets save it."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

from hybridrag.documents import limits
from hybridrag.documents.formats import Input
from hybridrag.documents.formats.records import EMPTY, entries, missing_role, names_for, no_such_field, normal
from hybridrag.documents.formats.text import decoded, refuse_binary
from hybridrag.documents.model import Fields, Item, Unreadable

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50


def read_csv(file: Input) -> Iterator[Item]:
    return entries(file, _rows(file))


def _rows(file: Input) -> Iterator[tuple[str, object]]:
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    lines = map(refuse_binary, decoded(file))
    head = list(islice(lines, _HEADER_WITHIN_LINES))
    if not "".join(head).strip():
        raise Unreadable(EMPTY)
    above, delimiter, header = _find_header(head, file.fields)
    for name in chain.from_iterable(names_for(role, file.fields) for role in ("id", "title", "body")):
        if header.count(name) > 1:
            raise Unreadable(f'has two columns named "{name}". Rename one.')

    reader = csv.reader(chain(head[above:], lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place = f"line {above + reader.line_num + 1}"
        try:
            row = next(reader, None)
        except csv.Error as error:
            raise Unreadable(
                f"{place} has a quote that is not closed, or text after it ({error}), so the rest was not "
                'read. Quote the whole cell, and write a quote inside it as "".'
            ) from error
        if row is None:
            return
        if any(cell.strip() for cell in row) and _names(row) != header:
            yield place, _record(header, row, delimiter)


def _record(header: list[str], row: list[str], delimiter: str) -> dict[str, str] | Unreadable:
    if any(cell.strip() for cell in row[len(header) :]):
        return Unreadable(
            f"has {len(row)} cells under a header of {len(header)}. Quote each cell that holds {delimiter!r}."
        )
    if len(row) < len(header):
        return Unreadable(
            f"has {len(row)} of the header's {len(header)} cells. "
            "Complete or remove the row, and quote each cell that holds a line break."
        )
    return dict(zip(header, row, strict=False))


def _find_header(head: list[str], fields: Fields) -> tuple[int, str, list[str]]:
    """The header is the first line that some delimiter splits into the names of an id and a body."""
    candidates = [
        (number, delimiter, _names(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))))
        for number, line in enumerate(head, 1)
        for delimiter in _DELIMITERS
    ]
    for candidate in candidates:
        if not missing_role(candidate[2], fields):
            return candidate
    first = next((number for number, _, names in candidates if len(names) > 1), None)
    likeliest = max((names for number, _, names in candidates if first in {None, number}), key=len)
    raise Unreadable(no_such_field(missing_role(likeliest, fields) or "body", likeliest, fields))


def _names(row: list[str]) -> list[str]:
    names = [normal(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
