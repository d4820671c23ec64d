"""The paragraphs, tables and runs of a part of a Word document, as HTML."""

import io
import re
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from typing import Any

from lxml.html import HtmlElement

from hybridrag.readers.formats import Input, html, mail
from hybridrag.readers.formats.drawings import add_drawing
from hybridrag.readers.formats.formulas import office_math_text
from hybridrag.readers.formats.html.builder import BULLET, child, code_line, list_item, write
from hybridrag.readers.formats.markup import TICKED, UNTICKED, in_unicode
from hybridrag.readers.formats.package import Package
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.formats.word.styles import Numbering, Properties, Styles, is_on, properties
from hybridrag.readers.model import FieldNames

# A Fallback is the second copy of a text box, for old versions of Word. A `rt` is a pronunciation.
_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "sdtPr", "tcPr", "Fallback", "rt"}
_AS_TEXT = {"tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_SHIFTS = {"superscript": "sup", "subscript": "sub"}
_CODE_STYLE = re.compile(r"(source )?code( block)?|html preformatted|preformatted text|macro")


@dataclass
class DocumentState:
    """What the parts of one document share."""

    package: Package
    styles: Styles
    numbering: Numbering
    title: str | None = None
    notes: dict[tuple[str, str], int] = field(default_factory=dict)
    """The number of each footnote and endnote that the text refers to."""
    unread: set[str] = field(default_factory=set)


class PartConverter:
    def __init__(self, document: DocumentState, name: str) -> None:
        self.document, self.links = document, document.package.related(name)

    def add(self, source: Any, to: HtmlElement, run: Properties) -> None:
        """Adds what `source` holds. `run` has the properties of its text so far."""
        for element in source:
            if element.tag in _UNSEEN or (
                element.tag == "sdt" and element.find("sdtPr/showingPlcHdr") is not None
            ):
                continue
            match element.tag:
                case "p":
                    self._paragraph(element, to)
                case "r":
                    own = properties(element.find("rPr"))
                    merged = run | self.document.styles.of(own.get("rStyle"), "rPr") | own
                    if not is_on(merged, "vanish"):
                        self.add(element, to, merged)
                case "t":
                    shown = in_unicode(element.text or "", run.get("rFonts"))
                    write(to, shown, _tags(run, is_short=len(shown) < 4))
                case "sym":
                    write(to, in_unicode(chr(int(element.get("char"), 16)), element.get("font")), _tags(run))
                case "tbl":
                    self._table(element, child(to, "table"))
                case "altChunk":
                    self._embedded(self.links.get(element.get("id"), ("", "missing"))[1], to)
                case "chart" | "relIds":
                    add_drawing(to, element, self.document.package, self.links)
                case "br" | "cr":
                    child(to, "br")
                case "docPr":
                    child(to, "img", alt=element.get("descr") or element.get("title") or "")
                case _ if (text := self._as_text(element)) is not None:
                    write(to, text)
                case _:
                    self.add(element, to, run)

    def _as_text(self, element: Any) -> str | None:
        match element.tag:
            case "oMath":
                return office_math_text(element)
            case "footnoteReference" | "endnoteReference":
                notes, key = self.document.notes, (element.tag.removesuffix("Reference"), element.get("id"))
                return f"[{notes.setdefault(key, len(notes) + 1)}]"
            case "checkBox":
                state = properties(element)
                return TICKED if is_on(state, "checked" if "checked" in state else "default") else UNTICKED
            case "ddList":
                chosen = int(properties(element).get("result") or 0)
                return "".join(element.xpath("listEntry/@val")[chosen : chosen + 1])
        return _AS_TEXT.get(element.tag)

    def _paragraph(self, source: Any, to: HtmlElement) -> None:
        own = properties(source.find("pPr"))
        settings = self.document.styles.of(own.get("pStyle"), "pPr") | own
        style = settings.get("name") or own.get("pStyle", "").lower()
        is_gone = source.xpath("pPr/rPr/*[self::del or self::moveFrom or self::vanish]")
        depth, label = (0, "") if is_gone else self.document.numbering.next_label(settings)
        if re.fullmatch(r"toc ?\d", style):
            return
        heading = re.fullmatch(r"heading ?(\d)", style)
        level = int(heading[1]) if heading else int(settings.get("outlineLvl") or 9) + 1
        if level < 10 or style == "title":
            tag = "h1" if style == "title" else f"h{min(max(level, 1), 6)}"
            block = child(to, tag, "" if label == BULLET else f"{label} ")
        elif label and source.find(".//r") is not None:
            block = list_item(to, depth, label)
        else:
            block = code_line(to) if _CODE_STYLE.fullmatch(style) else child(to, "p")
        self.add(source, block, self.document.styles.of(own.get("pStyle"), "rPr"))
        if style == "title" and not self.document.title:
            self.document.title = " ".join(block.itertext())

    def _table(self, source: Any, table: HtmlElement) -> None:
        above: dict[int, HtmlElement] = {}
        # A content control may stand around a row or a cell.
        for row in source.xpath("(. | */sdtContent | customXml)/tr[not(trPr/del)]"):
            cells = child(table, "tr")
            if column := int(properties(row.find("trPr")).get("gridBefore") or 0):
                child(cells, "td", colspan=str(column))
            for cell in row.xpath("(. | */sdtContent | customXml)/tc"):
                settings = properties(cell.find("tcPr"))
                width = int(settings.get("gridSpan") or 1)
                if settings.get("vMerge") in {"on", "continue"} and column in above:
                    above[column].set("rowspan", str(int(above[column].get("rowspan", 1)) + 1))
                else:
                    above[column] = child(cells, "td", colspan=str(width))
                self.add(cell, above[column], {})
                column += width

    def _embedded(self, name: str, to: HtmlElement) -> None:
        """Adds an embedded file. Report generators embed them, and Word merges them on opening."""
        extension = name.rpartition(".")[2].lower()
        data = b"" if name == "missing" else self.document.package.archive.read(name)
        file = Input(name, io.BytesIO(data), FieldNames())
        if extension in {"mht", "mhtml"}:
            body = message_from_bytes(data, policy=policy.default).get_body(("html",))
            to.append(html.visible_html(mail.content_of(body) if body else ""))
        elif extension in {"htm", "html", "xhtml"}:
            to.append(html.visible_html(html.page_text(file)))
        elif extension == "txt":
            child(to, "pre", text_of(file))
        else:
            self.document.unread.add(name)


def _tags(run: Properties, is_short: bool = False) -> list[str]:
    tags = ["del"] if is_on(run, "strike", "dstrike") else []
    if shift := _SHIFTS.get(run.get("vertAlign", "")):
        tags.append(shift)
    # The position is in half points.
    elif is_short and (moved := re.fullmatch(r"(-?)([4-9]|\d\d)", run.get("position", ""))):
        tags.append("sub" if moved[1] else "sup")
    return tags
