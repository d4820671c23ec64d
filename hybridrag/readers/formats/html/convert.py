"""A tree of HTML as Markdown. What the converter would lose or flatten is first written out in the tree."""

import re

from html_to_markdown import ConversionOptions, PreprocessingOptions, convert
from lxml import etree, html
from lxml.html import HtmlElement

from hybridrag.readers.formats import markup
from hybridrag.readers.formats.formulas import mathml_text
from hybridrag.readers.formats.grid import Cell, laid_out
from hybridrag.readers.formats.html.styles import write_out_styles
from hybridrag.readers.formats.list_labels import numeral
from hybridrag.readers.model import Unreadable

_OPTIONS = ConversionOptions(
    bullets="-",
    compact_tables=True,
    extract_metadata=False,
    preprocessing=PreprocessingOptions(enabled=False),
)
_ESCAPE = "\ufdd1"
"""Stands for a backslash, which the converter would double."""
_HEADINGS = [f"h{level}" for level in range(1, 7)]
_GROUPS = ["thead", "tbody", "tfoot", "caption"]
_BLOCKS = ["p", "div", "li", "dt", "dd", "pre", "td", "th", "tr", "br", "blockquote", "caption", *_HEADINGS]
# Emphasis and the targets of links would take room in passages, and say nothing that a search needs.
_EMPHASIS = ["b", "cite", "dfn", "em", "i", "ins", "mark", "strong", "u", "var"]
_ONLY_THEIR_TEXT = ["a", "abbr", "font", "span", *_EMPHASIS]


def to_markdown(root: HtmlElement) -> str:
    """Converts a tree to Markdown, and changes the tree in doing so."""
    write_out_styles(root)
    _write_out_inline(root)
    _name_headings(root)
    for element in root.xpath(".//pre[not(ancestor::pre)]"):
        _flatten_code(element)
    for element in root.iter("ol"):
        _write_out_numbers(element)
    etree.strip_tags(root, *_ONLY_THEIR_TEXT)
    for element in reversed(list(root.iter("table"))):
        _make_rectangular(element)
    for element in root.iter("summary", "legend", "figcaption", "button"):
        element.tag = "span" if element.xpath("parent::p") else "p"
    for element in root.iter("p"):
        if element.text and markup.READS_AS_MARKUP.match(element.text):
            element.text = _ESCAPE + element.text
    etree.strip_attributes(root, "class", "hidden", "style", "aria-hidden", "role", "cite")
    result = convert(html.tostring(root, encoding="unicode", with_tail=False), _OPTIONS)
    if result.warnings:
        raise Unreadable(f"cannot be read whole: {result.warnings[0].message}")
    text = (result.content or "").replace("\xa0", " ").replace(_ESCAPE, "\\")
    return re.sub(r"(?m) +$", "", text).strip("\n")


def _put(element: HtmlElement, text: str, tag: str = "span") -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, text


def _write_out_inline(root: HtmlElement) -> None:
    for element in root.xpath(".//math[not(ancestor::math)]"):
        _put(element, mathml_text(element))
    for element in list(root.iter("svg")):
        _put(element, markup.picture(element.get("aria-label") or element.findtext("desc")))
    for element in list(root.iter("img")):
        alt = element.get("alt") or ""
        _put(element, alt if len(alt) < 3 else markup.picture(alt))
    for element in list(root.iter("input", "select", "textarea")):
        _put(element, f" {_value(element)} ")
    for element in reversed(list(root.iter("sup", "sub"))):
        text = element.text_content()
        if element.xpath(".//a[@href] | parent::a[@href][not(text())]") and text.strip():
            _put(element, f"[{text.strip(' []')}]")  # A note's number is no power.
        else:
            _put(element, (markup.superscript if element.tag == "sup" else markup.subscript)(text))
    for element in list(root.iter("del", "s", "strike")):
        _strike(element)


def _value(field: HtmlElement) -> str:
    if field.tag == "select":
        return ", ".join(option.text_content() for option in field.xpath(".//option[@selected]"))
    if field.tag == "textarea":
        return str(field.text or "")
    if (kind := field.get("type", "text").lower()) in {"checkbox", "radio"}:
        return markup.UNTICKED if field.get("checked") is None else markup.TICKED
    return "" if kind in {"hidden", "password", "submit", "button", "reset"} else field.get("value", "")


def _strike(element: HtmlElement) -> None:
    """Strikes an element out. Markdown's ~~ cannot span blocks, so each block's text gets its own."""
    element.tag = "span"
    if element.xpath("ancestor::del | ancestor::s | ancestor::strike | ancestor::*[@data-struck]"):
        return
    element.set("data-struck", "")
    if next(element.iter(*_BLOCKS), None) is None:
        element.text, element[:] = markup.struck(element.text_content()), []
        return
    for inner in element.iter():
        inner.text = markup.struck(inner.text or "")
        if inner is not element:
            inner.tail = markup.struck(inner.tail or "")


def _name_headings(root: HtmlElement) -> None:
    for heading in list(root.iter(*_HEADINGS)):
        anchor = next((f" {{#{id}}}" for id in _ids(heading) if re.fullmatch(r"[^\s{}]+", id)), "")
        words = re.sub(r"[\s¶\u200b]*(?: #)?$", "", _one_line(heading))
        _put(heading, words and words + anchor, heading.tag)


def _ids(heading: HtmlElement) -> list[str]:
    """Returns the ids that link to a heading, best first. Sphinx puts the id on the heading's section."""
    places = ("@id", ".//*/@id | .//a/@name", "self::*[not(preceding-sibling::*[normalize-space()])]/../@id")
    return [id for place in places for id in heading.xpath(place)]


def _flatten_code(block: HtmlElement) -> None:
    for line in block.iter("br", "div"):
        if line.tag == "br" or not line.text_content().endswith("\n"):
            line.tail = f"\n{line.tail or ''}"
    _put(block, block.text_content().strip("\n"), "pre")


def _write_out_numbers(items: HtmlElement) -> None:
    """Writes a list's labels as text, unless it counts up by one in digits, as Markdown does."""
    step = 1 if items.get("reversed") is None else -1
    own = items.findall("li")
    number = _whole(items.get("start"), 1 if step == 1 else len(own))
    style = items.get("type", "1")
    if step == 1 and style == "1" and not items.xpath("li[@value]"):
        items.set("start", str(number))
        return
    items.tag = "ul"
    for item in own:
        number = _whole(item.get("value"), number)
        while len(item) and not (item.text or "").strip() and item[0].tag in ("p", "div"):
            item = item[0]
        item.text = f"({numeral(number, style)}) {item.text or ''}"
        number += step


def _whole(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"\s*-?\d{1,9}\s*", text) else default


def _make_rectangular(table: HtmlElement) -> None:
    rows = [row.xpath("td | th") for row in table.xpath("tr | */tr")]
    is_data = table.xpath("(tr | */tr)/th") or not table.xpath(f".//*[{_is_any('table', 'pre', *_HEADINGS)}]")
    if not is_data or max(map(len, rows), default=0) < 2 or table.get("role") == "presentation":
        parts = table.xpath(f"(* | */tr | tr/* | */tr/*)[{_is_any('tr', 'td', 'th', *_GROUPS)}]")
        for part in [table, *parts]:
            part.tag = "div"
        return
    captions = [_one_line(caption) for caption in table.findall("caption")]
    cells = [[_cell(cell, len(rows)) for cell in row] for row in rows]
    table.clear(keep_tail=True)
    table.tag = "div"
    for caption in captions:
        etree.SubElement(table, "p").text = caption
    if grid := laid_out(cells):
        inner = etree.SubElement(table, "table")
        for number, texts in enumerate(grid):
            row = etree.SubElement(inner, "tr")
            for text in texts:
                etree.SubElement(row, "td" if number else "th").text = text


def _is_any(*tags: str) -> str:
    return " or ".join(f"self::{tag}" for tag in tags)


def _cell(cell: HtmlElement, rows: int) -> Cell:
    for items in cell.iter("ol"):
        for number, item in enumerate(items.findall("li"), int(items.get("start"))):
            item.text = f"{number}. {item.text or ''}"
    for item in cell.xpath(".//ul/li[following-sibling::li]"):
        item.tail = f"; {item.tail or ''}"
    down, across = (_whole(cell.get(name), 1) for name in ("rowspan", "colspan"))
    return Cell(_one_line(cell).replace(" ; ", "; "), down if down > 0 else rows, min(max(across, 1), 1000))


def _one_line(element: HtmlElement) -> str:
    events = etree.iterwalk(element, events=("start", "end")) if len(element) else [("start", element)]
    parts = []
    for event, inner in events:
        text = inner.text if event == "start" else inner is not element and inner.tail
        parts += [" " if inner.tag in _BLOCKS else "", text or ""]
    return " ".join("".join(parts).split())
