"""Records in CSV, as spreadsheets save it."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from statistics import median_high

from hybridrag.readers import limits
from hybridrag.readers.formats import Input
from hybridrag.readers.formats.records import (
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
from hybridrag.readers.model import FieldNames, Item, Unreadable

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50

Header = tuple[int, str, list[str]]
"""A header row: the number of its last line, its delimiter, and its cells."""


def read_csv(file: Input) -> Iterator[Item]:
    return documents_of(file, with_generated_ids(file, _records(file)))


def _records(file: Input) -> Iterator[tuple[str, object]]:
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    lines = map(refuse_binary, decoded(file))
    head = list(islice(lines, _HEADER_WITHIN_LINES))
    if not "".join(head).strip():
        raise EmptyFile
    if "".join(head).lstrip().lower().startswith(("<!doctype", "<html")):
        raise NoRecords("is a web page, such as a login or an error, and holds no records")
    above, delimiter, labels = _find_header(head, file)
    header = _names(labels)
    for name in chain.from_iterable(names_for(role, file.fields) for role in ("id", "title", "body")):
        if header.count(name) > 1:
            raise Unreadable(f'has two columns named "{name}". Rename one.')

    has_text = not set(header).isdisjoint(names_for("body", file.fields))
    rows = _Rows(chain(head[above:], lines), delimiter, len(header))
    while row := rows.take(place := f"line {above + rows.count + 1}"):
        if any(cell.strip() for cell in row) and _names(row) != header:
            record = _record(header if has_text else [*map(normal, labels)], row, delimiter)
            if not has_text and isinstance(record, dict):
                record = _with_text(record, labels, row, file.fields)
            yield place, record


class _Rows:
    """Reads rows. In a TSV, spreadsheets quote cells as in CSV, but other programs use a quote as text."""

    def __init__(self, lines: Iterator[str], delimiter: str, width: int) -> None:
        self._lines, self._width = lines, width if delimiter == "\t" else None
        self._taken: list[str] = []
        self._returned: list[str] = []
        self._reader = csv.reader(self, delimiter=delimiter, skipinitialspace=True, strict=True)
        self.count = 0

    def __iter__(self) -> "_Rows":
        return self

    def __next__(self) -> str:
        self._taken.append(line := self._returned.pop() if self._returned else next(self._lines))
        if len(self._taken) == 2 and all(self._is_whole(line) for line in self._taken):
            raise csv.Error
        return line

    def _is_whole(self, line: str) -> bool:
        return line.count("\t") + 1 == self._width

    def take(self, place: str) -> list[str] | None:
        self._taken.clear()
        try:
            row = next(self._reader, None)
        except csv.Error as error:
            if not self._is_whole(self._taken[0]):
                raise Unreadable(
                    f"{place} has a quote that is not closed, or text after it ({error}), so the rest was "
                    'not read. Quote the whole cell, and write a quote inside it as "".'
                ) from error
            self._returned += reversed(self._taken[1:])
            del self._taken[1:]
            row = self._taken[0].rstrip("\n").split("\t")
        self.count += len(self._taken)
        return row if row is None else row or [""]


def _with_text(
    record: dict[str, str], labels: list[str], row: list[str], fields: FieldNames
) -> dict[str, str]:
    """Makes a body from a row's cells, each after its column's name, for files with no text column."""
    others = {name for role in ("id", "title", "url") for name in names_for(role, fields)}
    cells = [
        (label.strip(), cell.strip())
        for label, cell in zip(labels, row, strict=False)
        if normal(label) not in others
    ]
    return record | {
        "body": "\n".join(f"{label}: {cell}" if label else cell for label, cell in cells if cell)
    }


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


def _find_header(head: list[str], file: Input) -> Header:
    """Finds the first line that names an id and a text column, or else the likeliest header."""
    fields = file.fields
    splits = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(head, 1)
        for delimiter in _DELIMITERS
    ]
    for split in splits:
        if not missing_role(_names(split[2]), fields):
            return split
    header = _likeliest(head)
    names = _names(header[2])
    for role in ("id", "body"):
        if getattr(fields, role) and set(names).isdisjoint(names_for(role, fields)):
            raise Unreadable(no_such_field(role, names, fields))
    return header


def _likeliest(head: list[str]) -> Header:
    """Picks the delimiter that makes most rows equally long, and the first row of about that length."""
    found: list[tuple[tuple[bool, int, int], Header]] = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        rows = [
            (reader.line_num, delimiter, row)
            for row in reader
            if _names(row) and not row[0].startswith("sep=")
        ]
        if not rows:
            raise EmptyFile
        widths = Counter(len(row) for _, _, row in rows)
        width = max(widths, key=lambda width: (widths[width], width))
        used = median_high(len(_names(row)) for _, _, row in rows if len(row) == width)
        full = (row for row in rows if len(_names(row[2])) >= used and sum(map(bool, row[2])) >= used - 1)
        found.append(((width > 1, widths[width], width), next(full, rows[0])))
    return max(found, key=lambda candidate: candidate[0])[1]


def _names(row: list[str]) -> list[str]:
    names = [normal(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
