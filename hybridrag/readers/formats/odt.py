"""OpenDocument text, as LibreOffice writes it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from lxml import html
from lxml.html import HtmlElement

from hybridrag.currency.dates import stated_day
from hybridrag.readers.formats import Input, real_title, single_document
from hybridrag.readers.formats.formulas import mathml_text
from hybridrag.readers.formats.html.builder import BULLET, add_margins, child, code_line, list_item, write
from hybridrag.readers.formats.html.convert import to_markdown
from hybridrag.readers.formats.list_labels import ListCounter, ListLevel
from hybridrag.readers.formats.markup import TICKED, UNTICKED, check_cells, in_unicode
from hybridrag.readers.formats.package import Package, open_package
from hybridrag.readers.model import Item, Unreadable

# Deleted text is kept under tracked-changes, and a list's `number` is its label as last drawn.
_UNSEEN = {
    "annotation",
    "tracked-changes",
    "table-of-content",
    "forms",
    "binary-data",
    "number",
    "placeholder",
}
_AS_TEXT = {"tab": "\t", "page-number": "#", "page-count": "#"}
_LONGEST_ANCESTRY = 20
_MANIFEST = "META-INF/manifest.xml"

Style = dict[str, str]


def read_odt(file: Input) -> Iterator[Item]:
    page = html.Element("div")
    with open_package(file, "ODT") as package:
        if _MANIFEST in package.archive.NameToInfo and b"encryption-data" in package.archive.read(_MANIFEST):
            raise Unreadable("is locked with a password. Save a copy without one.")
        content = package.xml("content.xml")
        shared = package.optional_xml("styles.xml")
        text = _Converter(package, [shared, content])
        margins = child(page, "div")
        [body] = content.findall("body/text")
        text.add(body, page, {})
        page.extend(text.notes)
        add_margins(margins, _Converter(package, [shared]).margins(shared))
        stated = {field.tag: field.text for field in package.optional_xml("meta.xml").iterfind("meta/*")}
    title = real_title(text.title, stated.get("title"))
    return single_document(file.path, title, to_markdown(page), updated=stated_day(stated))


class _Converter:
    def __init__(self, package: Package, roots: list[Any]) -> None:
        self.package, self.title = package, ""
        self.notes: list[HtmlElement] = []
        self.styles = {style.get("name"): style for root in roots for style in root.iter("style")}
        faces = (face for root in roots for face in root.iter("font-face"))
        self.fonts = {face.get("name"): face.get("font-family", "") for face in faces}
        self.lists = {one.get("name"): _levels(one) for root in roots for one in root.iter("list-style")}
        self.outline = next((_levels(one) for root in roots for one in root.iter("outline-style")), {})
        self.counts: defaultdict[str | None, ListCounter] = defaultdict(ListCounter)
        self.controls = {one.get("id"): one for root in roots for one in root.xpath("//forms//*[@id]")}

    def margins(self, root: Any) -> Iterator[HtmlElement]:
        for margin in root.xpath("master-styles/*/*[not(@display='false')]"):
            self.add(margin, block := html.Element("div"), {})
            yield block

    def style(self, name: str | None, depth: int = 0) -> Style:
        if (style := self.styles.get(name)) is None or depth > _LONGEST_ANCESTRY:
            return {f"is {name}": "yes"}
        own = {key: value for part in style.iter("text-properties") for key, value in part.items()}
        if "font-name" in own:
            own["font-name"] = self.fonts.get(own["font-name"], own["font-name"]).strip("'")
        return self.style(style.get("parent-style-name"), depth + 1) | own | {f"is {name}": "yes"}

    def add(self, source: Any, to: HtmlElement, style: Style) -> None:
        if source.get("style-name"):
            style = style | self.style(source.get("style-name"))
        if "none" in {style.get("display"), source.get("display")}:
            return
        _write(to, source.text, style)
        for element in source:
            if element.tag not in _UNSEEN:
                self._element(element, to, style)
            _write(to, element.tail, style)

    def _element(self, element: Any, to: HtmlElement, style: Style) -> None:
        match element.tag:
            case "p" | "h":
                self._paragraph(element, to, 0, "")
            case "list":
                if not (element.get("continue-list") or element.get("continue-numbering") == "true"):
                    self.counts.pop(element.get("style-name"), None)
                self._list(element, to, element.get("style-name"), 0)
            case "table":
                self._table(element, child(to, "table"))
            case "note":
                write(to, label := f"[{element.findtext('note-citation')}]")
                self.add(element.find("note-body"), note := html.Element("div"), {})
                first = next(iter(note), note)
                first.text = f"{label} {first.text or ''}"
                self.notes.append(note)
            case "line-break":
                child(to, "br")
            case "s":
                write(to, " " * min(int(element.get("c", 1)), 100))
            case "desc" | "title" if element.getparent().tag == "frame":
                child(to, "img", alt=element.text or "")
            case _ if (text := self._as_text(element)) is not None:
                write(to, text)
            case _:
                self.add(element, to, style)

    def _as_text(self, element: Any) -> str | None:
        if element.tag == "object":
            name = f"{element.get('href', '').removeprefix('./').rstrip('/')}/content.xml"
            root = self.package.xml(name) if name in self.package.archive.NameToInfo else element
            return "".join(map(mathml_text, root.xpath("descendant-or-self::math")))
        if element.tag == "control" and (control := self.controls.get(element.get("control"))) is not None:
            if control.tag not in {"checkbox", "radio"}:
                return "" if control.tag == "password" else str(control.get("current-value", ""))
            is_ticked = control.get("current-state") == "checked" or control.get("current-selected") == "true"
            return f"{TICKED if is_ticked else UNTICKED} {control.get('label', '')} "
        return _AS_TEXT.get(element.tag)

    def _paragraph(self, source: Any, to: HtmlElement, depth: int, label: str) -> None:
        style = self.style(source.get("style-name"))
        if source.tag == "h" or "is Title" in style:
            level = int(source.get("outline-level", 1))
            if (
                source.tag == "h"
                and not label
                and level - 1 in self.outline
                and not source.get("is-list-header")
            ):
                label = self.counts["outline"].next_label(self.outline, level - 1)
            block = child(to, f"h{min(max(level, 1), 6)}", "" if label == BULLET else f"{label} ")
        elif label:
            block = list_item(to, depth, label)
        else:
            block = code_line(to) if "is Preformatted_20_Text" in style else child(to, "p")
        self.add(source, block, {})
        if "is Title" in style:
            self.title = self.title or block.text_content()

    def _list(self, source: Any, to: HtmlElement, name: str | None, depth: int) -> None:
        levels = {depth: ListLevel(BULLET)} | self.lists.get(name, {})
        for item in source:
            for element in item:
                if element.tag == "list":
                    self._list(element, to, element.get("style-name") or name, depth + 1)
                elif item.tag == "list-item" and element is next(item.iterchildren("p", "h"), None):
                    start = item.get("start-value")
                    self._paragraph(
                        element, to, depth, self.counts[name].next_label(levels, depth, start and int(start))
                    )
                elif element.tag not in _UNSEEN:
                    self._element(element, to, {})

    def _table(self, source: Any, table: HtmlElement) -> None:
        count = 0
        for row in source.xpath("(. | table-header-rows | table-rows | table-row-group)/table-row"):
            for _ in range(int(row.get("number-rows-repeated", 1))):
                check_cells(count := count + 1)
                cells = child(table, "tr")
                for cell in row.findall("table-cell"):
                    repeats = int(cell.get("number-columns-repeated", 1))
                    check_cells(count := count + repeats)
                    down, across = (cell.get(f"number-{side}-spanned", "1") for side in ("rows", "columns"))
                    for _ in range(repeats):
                        self.add(cell, child(cells, "td", rowspan=down, colspan=across), {})


def _levels(style: Any) -> dict[int, ListLevel]:
    levels = {}
    for level in style.xpath("*[@level]"):
        number = int(level.get("level"))
        shown = range(max(number - int(level.get("display-levels", 1)), 0) + 1, number + 1)
        template = (
            level.get("num-prefix", "") + ".".join(f"%{at}" for at in shown) + level.get("num-suffix", "")
        )
        if not level.get("num-format"):
            template = "" if level.tag.endswith(("number", "outline-level-style")) else BULLET
            template = box if (box := level.get("bullet-char")) in {TICKED, UNTICKED, "☒"} else template
        levels[number - 1] = ListLevel(
            template, level.get("num-format") or "1", int(level.get("start-value", 1))
        )
    return levels


def _write(to: HtmlElement, text: str | None, style: Style) -> None:
    if not text or (not text.strip() and "\n" in text and to.tag in {"div", "td"}):
        return
    tags = ["del"] if style.get("text-line-through-style", "none") != "none" else []
    if shift := style.get("text-position", "0").split()[0].strip("0%"):
        tags.append("sub" if shift.startswith(("sub", "-")) else "sup")
    write(to, in_unicode(text, style.get("font-name")), tags)
