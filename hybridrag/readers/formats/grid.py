"""A table with merged cells, laid out so that each row can be read by itself."""

from collections.abc import Iterable
from typing import NamedTuple

from hybridrag.readers import limits
from hybridrag.readers.formats.markup import check_cells


class Cell(NamedTuple):
    text: str
    rows: int = 1
    columns: int = 1


def laid_out(rows: list[list[Cell]]) -> list[list[str]]:
    """Lays rows out as HTML does: each cell takes the next place that no merged cell covers."""
    places: dict[tuple[int, int], Cell] = {}
    busy_until: dict[int, int] = {}
    for row, cells in enumerate(rows):
        column = 0
        for cell in cells:
            while busy_until.get(column, 0) > row:
                column += 1
            check_cells(len(rows) * (column + cell.columns))
            places[row, column] = cell._replace(rows=min(cell.rows, len(rows) - row))
            busy_until |= dict.fromkeys(range(column, column + cell.columns), row + cell.rows)
            column += cell.columns
    return filled(places.items())


def filled(cells: Iterable[tuple[tuple[int, int], Cell]]) -> list[list[str]]:
    """Repeats a merged cell in every place that it covers, unless it is as wide as the table."""
    cells = [(place, cell) for place, cell in cells if cell.text.strip()]
    # A sheet's cells may be far apart.
    rows = {row: number for number, row in enumerate(sorted({row for (row, _), _ in cells}))}
    columns = {column: number for number, column in enumerate(sorted({column for (_, column), _ in cells}))}
    check_cells(len(rows) * len(columns))
    grid = [[""] * len(columns) for _ in rows]
    length = 0
    for (top, left), cell in cells:
        down = [rows[row] for row in range(top, top + cell.rows) if row in rows]
        across = [columns[column] for column in range(left, left + cell.columns) if column in columns]
        if len(across) == len(columns):
            down, across = down[:1], across[:1]
        length += len(cell.text) * len(down) * len(across)
        limits.check(length, limits.BODY_CHARACTERS, "characters")
        for row in down:
            for column in across:
                grid[row][column] = cell.text
    return grid
