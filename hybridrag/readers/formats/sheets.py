"""Excel workbooks. Each sheet is a section with a table, and what is hidden is left out."""

import datetime
import re
import warnings
from collections.abc import Iterator
from typing import Any

import openpyxl
from openpyxl.cell.rich_text import CellRichText
from openpyxl.cell.text import InlineFont
from openpyxl.worksheet.cell_range import CellRange

from hybridrag.readers.formats import Input, markup, single_document
from hybridrag.readers.formats.excel_numbers import formatted
from hybridrag.readers.formats.grid import Cell, filled
from hybridrag.readers.formats.markup import in_unicode
from hybridrag.readers.formats.package import Package, open_package
from hybridrag.readers.model import Item, Skipped, Unreadable

_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")
_CALCULATED_AS_EMPTY = re.compile(rb't="str"[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)</c>')


def read_xlsx(file: Input) -> Iterator[Item]:
    with open_package(file, "XLSX") as package, warnings.catch_warnings(action="ignore"):
        uncalculated, updated = _check_sheets(package), package.updated()
        book = openpyxl.load_workbook(package.stream, data_only=True, rich_text=True, keep_links=False)
    if not book.worksheets:
        raise Unreadable(
            "has no sheet that can be read. Save it as an Excel Workbook, not as Strict Open XML."
        )
    shown = ((sheet.title, _blocks(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible")
    body = "\n\n".join(f"## {name}\n\n{text}" for name, text in shown if text)
    yield from single_document(file.path, book.properties.title, body, updated=updated)
    if uncalculated:
        yield Skipped(
            file.path, "has formulas with no saved result, which are read as empty. Save it in Excel."
        )


def _check_sheets(package: Package) -> bool:
    """Refuses a workbook that would take long to load. Returns whether any formula lacks its result."""
    [main] = package.parts("", "officeDocument")
    cells, uncalculated = 0, False
    for name in package.parts(main, "worksheet"):
        xml = package.archive.read(name)
        cells += xml.count(b"<c ")
        for area in re.findall(rb'<mergeCell ref="([^"]*)"', xml):
            size = CellRange(area.decode()).size
            cells += size["rows"] * size["columns"]
        markup.check_cells(cells)
        uncalculated |= len(_UNCALCULATED.findall(xml)) > len(_CALCULATED_AS_EMPTY.findall(xml))
    return uncalculated


def _blocks(sheet: Any) -> str:
    """Converts a sheet. Lines above its table become paragraphs, so that the header is the first row."""
    # A filter is one reader's view, and hides nothing from the next.
    filters = [sheet.auto_filter, *(table.autoFilter for table in sheet.tables.values())]
    is_filtered = any(one and one.filterColumn for one in filters)
    hidden_rows = {number for number, row in sheet.row_dimensions.items() if row.hidden and not is_filtered}
    hidden_columns = {
        number
        for span in sheet.column_dimensions.values()
        if span.hidden
        for number in range(span.min, span.max + 1)
    }
    merged = {(area.min_row, area.min_col): area.size for area in sheet.merged_cells.ranges}
    rows = filled(
        (place, Cell(_shown(cell), **merged.get(place, {})))
        # iter_rows would make every cell between the first and the last.
        for place, cell in sheet._cells.items()
        if cell.value is not None and place[0] not in hidden_rows and place[1] not in hidden_columns
    )
    top = next((number for number, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows))
    if top < len(rows) and top and not rows[top - 1][0] and rows[top][0]:
        top -= 1  # The header of a table with two columns, whose corner is empty.
    above = _margins(sheet) + [markup.escaped("".join(row)) for row in rows[:top]]
    return "\n\n".join(filter(None, [*above, markup.table(rows[top:])]))


def _margins(sheet: Any) -> list[str]:
    parts = (
        getattr(one, side)
        for one in (sheet.oddHeader, sheet.oddFooter)
        for side in ("left", "center", "right")
    )
    # &P and &N count pages. The other codes give a style, the date or a name.
    texts = (re.sub("&[A-Z]", "", re.sub("&[PN]", "#", part.text or "")) for part in parts)
    return [words for text in texts if (words := markup.PAGE_LABEL.sub("", text).strip())]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, CellRichText):
        return "".join(_styled(str(run), getattr(run, "font", cell.font)) for run in value)
    if isinstance(value, bool):
        value = str(value).upper()
    elif isinstance(value, int | float):
        value = formatted(value, cell.number_format)
    elif isinstance(value, datetime.datetime | datetime.time):
        value = re.sub(r"( 00:00)?:00$", "", str(value.replace(microsecond=0)))
    return _styled(str(value), cell.font) if cell.has_style else str(value)


def _styled(text: str, font: Any) -> str:
    text = in_unicode(text, font.rFont if isinstance(font, InlineFont) else font.name)
    if font.vertAlign in {"superscript", "subscript"}:
        text = markup.superscript(text) if font.vertAlign == "superscript" else markup.subscript(text)
    return markup.struck(text) if font.strike else text
