"""Word documents."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import html
from lxml.html import HtmlElement

from hybridrag.readers.formats import Input, real_title, single_document
from hybridrag.readers.formats.html.builder import add_margins, child
from hybridrag.readers.formats.html.convert import to_markdown
from hybridrag.readers.formats.package import open_package
from hybridrag.readers.formats.word.body import DocumentState, PartConverter
from hybridrag.readers.formats.word.styles import Numbering, Styles
from hybridrag.readers.model import Item, Skipped, Unreadable

_PAGE_FIELD = re.compile(r"\s*(NUM|SECTION)?PAGES?\b")


def read_docx(file: Input) -> Iterator[Item]:
    page = html.Element("div")
    with open_package(file, "DOCX") as package:
        [main] = package.parts("", "officeDocument")
        [body] = package.xml(main).findall("body")
        styles, numbering = (
            [*map(package.xml, package.parts(main, kind))] for kind in ("styles", "numbering")
        )
        document = DocumentState(package, Styles(styles), Numbering(numbering))
        margins = child(page, "div")
        PartConverter(document, main).add(body, page, {})
        _add_notes(document, main, page)
        if (
            not page.text_content().strip()
            and not page.xpath("//img[@alt != '']")
            and body.xpath("//drawing | //pict")
        ):
            raise Unreadable("has pictures but no text. Run OCR on it.")
        title = real_title(document.title, package.title())  # The property is often left from a template.
        links, updated = package.related(main), package.updated()
        used = [
            links[id][1] for id in body.xpath("//headerReference/@id | //footerReference/@id") if id in links
        ]
        add_margins(margins, (_margin(document, name) for name in dict.fromkeys(used)))
    yield from single_document(file.path, title, to_markdown(page), updated=updated)
    if document.unread:
        yield Skipped(
            file.path,
            f"is indexed without the files embedded in it ({min(document.unread)}). Save it in Word.",
        )


def _add_notes(document: DocumentState, main: str, page: HtmlElement) -> None:
    found: dict[tuple[str, str], tuple[PartConverter, Any]] = {}
    for name in document.package.parts(main, "footnotes") + document.package.parts(main, "endnotes"):
        part = PartConverter(document, name)
        found |= {(note.tag, note.get("id")): (part, note) for note in document.package.xml(name)}
    for key, number in list(document.notes.items()):
        if key in found:
            part, note = found[key]
            part.add(note, block := child(page, "div"), {})
            first = next(iter(block), block)
            first.text = f"[{number}] {first.text or ''}"


def _margin(document: DocumentState, name: str) -> HtmlElement:
    """Converts a header or a footer, with its page numbers written as #."""
    root, block = document.package.xml(name), html.Element("div")
    for field in root.xpath("//fldSimple | //instrText"):
        if _PAGE_FIELD.match(field.get("instr") or field.text or ""):
            following = "following::*[self::t or @fldCharType='end'][1]/self::t"
            for text in field.xpath(".//t" if field.tag == "fldSimple" else following):
                text.text = "#"
    PartConverter(document, name).add(root, block, {})
    return block
