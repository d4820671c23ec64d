"""Finds the parts of a page whose spans stand side by side: tables, and columns of prose."""

from bisect import bisect
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, takewhile
from statistics import median
from typing import NamedTuple

from hybridrag.readers.formats.grid import Cell, filled
from hybridrag.readers.formats.pdf.characters import RIGHT_TO_LEFT, SPLIT_WORD
from hybridrag.readers.formats.pdf.fragments import Ruling
from hybridrag.readers.formats.pdf.spans import Page, Span

Lines = list[Span]
"""The lines of one cell."""
Row = list[Lines]
Extent = tuple[float, float]
Table = list[list[str]]

_PROSE_WIDTH = 9
"""The least width of a column of prose, in font sizes. That is about twenty letters."""


class _Column(NamedTuple):
    left: float
    right: float
    rows: set[int]
    """The rows that have a cell in this column."""

    def joined(self, following: "_Column") -> "_Column":
        return _Column(self.left, max(self.right, following.right), self.rows | following.rows)


def in_reading_order(page: Page) -> Iterator[Span | Table]:
    rows, start = _rows(page), 0
    while start < len(rows):
        end, columns = _run_from(rows, start) if len(rows[start]) > 1 else (start + 1, [])
        run = rows[start:end]
        if sum(len(row) > 1 for row in run) < 2:
            end = start + 1
            yield from (span for cell in rows[start] for span in cell)
        elif _is_prose(by_column := _by_column(run, columns)):
            yield from (span for cell in by_column for span in cell)
        else:
            while len(run[-1]) == 1 and _column_of(run[-1][0], columns) == 0:
                run, end = run[:-1], end - 1
            yield _table(run, columns, page.rulings)
        start = end


def _tables_by_row(page: Page) -> Iterator[Span]:
    """Yields the spans with each table in row order. Some programs draw a table's first column first."""
    spans, start = page.spans, 0
    while start < len(spans):
        end = start + 1
        while end < len(spans) and _is_next_cell(spans[end - 1], spans[end], page.rulings):
            end += 1
        first = spans[start:end]
        rest = list(takewhile(partial(_is_right_of, first), spans[end:])) if len(first) > 2 else []
        level = _heights(first) & _heights(rest)
        if len(level) > 2 and len(level) >= 0.8 * len(_heights(rest)) and not _is_prose([rest]):
            first = sorted(first + rest, key=lambda span: (-round(span.baseline), span.left))
        yield from first
        start += len(first)


def _heights(spans: list[Span]) -> set[int]:
    return {round(span.baseline) for span in spans}


def _is_next_cell(above: Span, span: Span, rulings: list[Ruling]) -> bool:
    is_below = span.baseline < above.baseline and span.left < above.right and above.left < span.right
    return is_below and not _wraps([above], span, rulings)


def _is_right_of(column: Lines, span: Span) -> bool:
    beside = min(column, key=lambda cell: abs(cell.baseline - span.baseline))
    return abs(beside.baseline - span.baseline) < span.size and beside.right <= span.left


def _rows(page: Page) -> list[Row]:
    """Groups spans into rows. A span that is not below the one before starts a new cell in the same row."""
    rows: list[Row] = []
    last = None
    for span in _tables_by_row(page):
        if last and span.baseline > last.baseline - 0.5 * span.size and _is_apart(span, rows[-1]):
            # The lines of the first cell, or those of them that are not above this one, were rows so far.
            while (
                len(rows) > 1
                and len(rows[-1]) == len(rows[-2]) == 1
                and _is_beside(rows[-2][0], rows[-1][0], span)
            ):
                rows[-2:] = [[rows[-2][0] + rows[-1][0]]]
            is_level = span.baseline < max(cell[0].baseline for cell in rows[-1]) + 3 * span.size
            if not is_level:
                rows.append([])
            rows[-1].append([span])
        elif last and len(rows[-1]) > 1 and _continues(span, rows[-1], page.rulings):
            rows[-1][-1].append(span)
        else:
            rows.append([[span]])
        last = span
    return rows


def _extent(cell: Lines) -> Extent:
    if len(cell) == 1:
        return cell[0].left, cell[0].right
    return min(span.left for span in cell), max(span.right for span in cell)


def _overlap(one: Extent, other: Extent) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def _is_apart(span: Span, row: Row) -> bool:
    return not any(_overlap((span.left, span.right), _extent(cell)) for cell in row)


def _is_beside(upper: Lines, lower: Lines, span: Span) -> bool:
    is_level = lower[0].baseline < upper[0].baseline < span.baseline + 0.5 * span.size
    return is_level and _is_apart(span, [upper])


def _continues(span: Span, row: Row, rulings: list[Ruling]) -> bool:
    return _wraps(row[-1], span, rulings) and _is_apart(span, row[:-1])


def _wraps(cell: Lines, span: Span, rulings: list[Ruling]) -> bool:
    """Whether a span is the cell's next line. Under a single word it is more likely the next cell."""
    above = cell[-1]
    return (
        0 < above.baseline - span.baseline < 1.4 * span.size
        and (
            len(cell) > 1
            or " " in above.text
            or above.text.endswith((SPLIT_WORD, ",", "-", "/"))
            or (above.text.istitle() and span.text.islower())
        )
        and _overlap((span.left, span.right), (above.left, above.right))
        and not _is_ruled_off(above, span, rulings)
    )


def _is_ruled_off(upper: Span, lower: Span, rulings: list[Ruling]) -> bool:
    between = rulings[
        bisect(rulings, (lower.baseline + 0.5 * lower.size,)) : bisect(rulings, (upper.baseline,))
    ]
    return any(ruling.left <= lower.left + 1 and lower.right <= ruling.right + 1 for ruling in between)


def _run_from(rows: list[Row], start: int) -> tuple[int, list[Extent]]:
    """Finds the rows that share the columns of row `start`. Returns their end and the columns' extents."""
    columns = [_Column(*extent, {start}) for extent in sorted(map(_extent, rows[start]))]
    end = start + 1
    while end < len(rows):
        row = rows[end]
        drop = min(cell[-1].baseline for cell in rows[end - 1]) - max(cell[0].baseline for cell in row)
        if not 0 < drop < 3.2 * row[0][0].size or not (wider := _fitted(row, end, columns)):
            break
        columns, end = wider, end + 1
    return end, [column[:2] for column in _under_their_names(columns, start)]


def _fitted(row: Row, number: int, columns: list[_Column]) -> list[_Column] | None:
    """Widens the columns to hold this row. Returns None if two cells of any row would share a column."""
    fitted: list[_Column] = []
    for column in sorted([*columns, *(_Column(*_extent(cell), {number}) for cell in row)]):
        if not fitted or fitted[-1].right <= column.left:
            fitted.append(column)
        elif fitted[-1].rows.isdisjoint(column.rows):
            fitted[-1] = fitted[-1].joined(column)
        else:
            return None
    return fitted if len(fitted) < len(columns) + len(row) else None


def _under_their_names(columns: list[_Column], header: int) -> list[_Column]:
    """Joins a column's header with its values, where they are aligned to opposite sides."""
    named: list[_Column] = []
    for column in columns:
        pair = (named[-1].rows, column.rows) if named else ()
        if {header} in pair and any(header not in rows for rows in pair):
            named[-1] = named[-1].joined(column)
        else:
            named.append(column)
    return named


def _column_of(cell: Lines, columns: list[Extent]) -> int:
    return max(bisect(columns, (sum(_extent(cell)) / 2,)) - 1, 0)


def _reads_leftwards(run: list[Row]) -> bool:
    return all(RIGHT_TO_LEFT.search(cell[0].text) for cell in run[0])


def _by_column(run: list[Row], columns: list[Extent]) -> list[Lines]:
    by_column: list[Lines] = [[] for _ in columns]
    for row in run:
        for cell in row:
            by_column[_column_of(cell, columns)] += cell
    return by_column[::-1] if _reads_leftwards(run) else by_column


def _is_prose(columns: list[Lines]) -> bool:
    """Whether each column has long lines, with sentences that run on from one to the next."""
    for lines in columns:
        running_on = sum(
            not line.text[0].isupper() and " " in line.text and line.text[0].isalpha() for line in lines[1:]
        )
        if not lines or _is_narrow(lines) or running_on < 0.4 * max(len(lines) - 1, 1):
            return False
    return True


def _is_narrow(lines: Lines) -> bool:
    return median((line.right - line.left) / line.size for line in lines) < _PROSE_WIDTH


def _table(run: list[Row], columns: list[Extent], rulings: list[Ruling]) -> Table:
    gaps = [_is_ruled_off(upper[-1][-1], lower[0][0], rulings) for upper, lower in pairwise(run)]
    # Where lines part the rows, text between two of them that lacks a first cell is the same row, wrapped.
    has_rulings = sum(gaps) > 1
    cells: dict[tuple[int, int], str] = {}
    number, sign = 0, -1 if _reads_leftwards(run) else 1
    for row, is_ruled_off in zip(run, [True, *gaps], strict=True):
        places = [_column_of(cell, columns) for cell in row]
        is_split = len(row) == 1 and cells.get((number, sign * places[0]), "").endswith(SPLIT_WORD)
        number += not is_split and (is_ruled_off or not has_rulings or 0 in places)
        for column, cell in zip(places, row, strict=True):
            place = (number, sign * column)
            cells[place] = " ".join(filter(None, [cells.get(place), *(span.text for span in cell)]))
    return filled((place, Cell(text)) for place, text in cells.items())
