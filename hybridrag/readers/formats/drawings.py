"""The text of the charts and diagrams in Word and PowerPoint, which is kept in parts of its own."""

import re
from typing import Any

from lxml.html import HtmlElement

from hybridrag.readers.formats.excel_numbers import formatted
from hybridrag.readers.formats.html.builder import BULLET, child, list_item
from hybridrag.readers.formats.package import Package

_NUMBER = re.compile(r"-?\d*\.?\d+")


def add_drawing(
    parent: HtmlElement, reference: Any, package: Package, links: dict[str, tuple[str, str]]
) -> None:
    """Adds a drawing's text and data. `reference` is a `chart` element, or a diagram's `relIds`."""
    if not (link := links.get(reference.get("dm") or reference.get("id"))):
        return
    root = package.xml(link[1])
    for paragraph in root.iter("p"):
        if text := "".join(paragraph.xpath(".//t/text()")).strip():
            list_item(parent, 0, BULLET).text = text
    if series := root.xpath(".//ser[val | yVal]"):
        table = child(parent, "table")
        categories = _points(series[0], "cat | xVal")
        columns = [_points(one, "val | yVal") for one in series]
        rows = [["", *("".join(one.xpath("tx//v/text()")) for one in series)]]
        rows += [[name, *(column.get(place, "") for column in columns)] for place, name in categories.items()]
        for texts in rows:
            row = child(table, "tr")
            for text in texts:
                child(row, "td", text)


def _points(series: Any, name: str) -> dict[str, str]:
    points = {}
    for point in series.xpath(f"({name})//pt"):
        text, format = point.findtext("v") or "", point.getparent().findtext("formatCode")
        points[point.get("idx")] = (
            formatted(float(text), format) if format and _NUMBER.fullmatch(text) else text
        )
    return points
