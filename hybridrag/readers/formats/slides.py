"""PowerPoint presentations. Each slide is a section, and hidden slides are left out."""

from collections.abc import Iterator
from typing import Any

from lxml import html
from lxml.html import HtmlElement

from hybridrag.readers.formats import Input, real_title, single_document
from hybridrag.readers.formats.drawings import add_drawing
from hybridrag.readers.formats.formulas import office_math_text
from hybridrag.readers.formats.html.builder import BULLET, child, list_item, write
from hybridrag.readers.formats.html.convert import to_markdown
from hybridrag.readers.formats.list_labels import ListCounter, ListLevel
from hybridrag.readers.formats.markup import in_unicode
from hybridrag.readers.formats.package import Package, open_package
from hybridrag.readers.model import Item, Unreadable

_TITLES = {"title", "ctrTitle"}
_MARGINS = {"dt", "ftr", "hdr", "sldNum", "sldImg"}
_NUMERALS = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_TEMPLATES = {"ParenBoth": "({})", "ParenR": "{})"}


def read_pptx(file: Input) -> Iterator[Item]:
    page, margins = html.Element("div"), set[str]()
    with open_package(file, "PPTX") as package:
        [main] = package.parts("", "officeDocument")
        [presentation] = package.xml(main).xpath("/presentation")
        links, titles = package.related(main), []
        for number, id in enumerate(presentation.xpath("sldIdLst/sldId/@id"), 1):
            if (slide := _Slide(package, links[id][1], margins)).root.get("show") not in {"0", "false"}:
                titles.append(slide.add_to(page, number))
        title, updated = real_title(*titles[:1], package.title()), package.updated()
    body = to_markdown(page)
    if titles and not any(titles) and all(line.startswith("## ") for line in body.split("\n\n")):
        raise Unreadable("has no text, only empty slides or pictures. Run OCR on it.")
    return single_document(file.path, title, body, updated=updated)


class _Slide:
    def __init__(self, package: Package, name: str, margins: set[str]) -> None:
        self.package, self.name, self.margins = package, name, margins
        self.root, self.links = package.xml(name), package.related(name)

    def add_to(self, page: HtmlElement, number: int) -> str:
        """Adds the slide to `page`, and returns its title."""
        heading = child(page, "h2")
        for shape in self.root.iter("sp"):
            if _role(shape) in _TITLES:
                _add_text(shape, heading)
        title = " ".join(heading.itertext()).strip()
        heading.text = None if title else f"Slide {number}"
        self._add_shapes(self.root.find("cSld/spTree"), page)
        for notes in self.package.parts(self.name, "notesSlide"):
            for shape in self.package.xml(notes).xpath("//sp[*/nvPr/ph/@type='body'][.//t]"):
                _add_text(shape, child(page, "blockquote"))
        return title

    def _add_shapes(self, group: Any, page: HtmlElement) -> None:
        shapes = group.xpath(
            "(. | AlternateContent/Choice[1])/*[*/cNvPr[not(@hidden='1' or @hidden='true')]]"
        )
        # A placeholder with no place of its own is where the layout has it, which is seldom after the rest.
        for shape in sorted(
            shapes, key=lambda shape: [int(at) for at in shape.xpath("(*/xfrm | xfrm)/off/@y")]
        ):
            role = _role(shape)
            if role == "ftr" and (text := "".join(shape.xpath(".//t/text()"))) not in self.margins:
                self.margins.add(text)
            elif role in _TITLES | _MARGINS:
                continue
            child(page, "img", alt="".join(shape.xpath("*/cNvPr/@descr")))
            if shape.tag == "grpSp":
                self._add_shapes(shape, page)
                continue
            _add_text(shape, child(page, "div"), bulleted=role in {"body", "obj"})
            for table in shape.iter("tbl"):
                _add_table(table, child(page, "table"))
            for drawing in shape.iter("chart", "relIds"):
                add_drawing(page, drawing, self.package, self.links)


def _role(shape: Any) -> str | None:
    return next((holder.get("type", "obj") for holder in shape.xpath("*/nvPr/ph")), None)


def _add_table(source: Any, table: HtmlElement) -> None:
    for row in source.iter("tr"):
        cells = child(table, "tr")
        for cell in row.xpath("tc[not(@hMerge='1' or @vMerge='1' or @hMerge='true' or @vMerge='true')]"):
            _add_text(
                cell, child(cells, "td", rowspan=cell.get("rowSpan", "1"), colspan=cell.get("gridSpan", "1"))
            )


def _add_text(shape: Any, to: HtmlElement, bulleted: bool = False) -> None:
    count = ListCounter()
    for paragraph in shape.xpath("txBody/p[.//t[normalize-space()]]"):
        depth = int("".join(paragraph.xpath("pPr/@lvl")) or 0)
        if (numbered := paragraph.find("pPr/buAutoNum")) is not None:
            levels = dict.fromkeys(range(depth + 1), _level(numbered, depth))
            block = list_item(to, depth, count.next_label(levels, depth))
        else:
            count.numbers = {upper: number for upper, number in count.numbers.items() if upper < depth}
            is_item = paragraph.find("pPr/buChar") is not None or (
                bulleted and paragraph.find("pPr/buNone") is None
            )
            block = list_item(to, depth, BULLET) if is_item else child(to, "p")
        for run in paragraph.xpath("r | fld | br | .//oMath"):
            if run.tag == "br":
                child(block, "br")
            elif run.tag == "oMath":
                write(block, office_math_text(run))
            else:
                _add_run(run, block)


def _level(numbered: Any, depth: int) -> ListLevel:
    kind = numbered.get("type", "")
    template = next((form for ending, form in _TEMPLATES.items() if kind.endswith(ending)), "{}.")
    return ListLevel(
        template.format(f"%{depth + 1}"), _NUMERALS.get(kind[:7], "1"), int(numbered.get("startAt", 1))
    )


def _add_run(run: Any, block: HtmlElement) -> None:
    tags = ["del"] if run.xpath("rPr[@strike and @strike != 'noStrike']") else []
    if shift := "".join(run.xpath("rPr/@baseline")).strip("0%"):
        tags.append("sub" if shift.startswith("-") else "sup")
    text, symbols = run.findtext("t") or "", "".join(run.xpath("rPr/sym/@typeface"))
    text = "".join(in_unicode(char, symbols) if "\uf000" <= char <= "\uf0ff" else char for char in text)
    write(block, in_unicode(text, "".join(run.xpath("rPr/latin/@typeface"))), tags)
