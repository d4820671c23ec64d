"""Word documents, read from their XML: python-docx's paragraphs omit content controls and text boxes."""

from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from hybridrag.readers.format1 import single_document
from hybridrag.readers.formats import Input
from hybridrag.readers.formats.package import open_package
from hybridrag.readers.model import Item, Unreadable

_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXT = {qn("w:t"), qn("m:t")}
_UNSEEN = {
    *map(qn, ["w:del", "w:moveFrom", "w:pPr"]),
    # The second copy of a text box, for old versions of Word.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_PLACEHOLDER = f"{qn('w:sdtPr')}/{qn('w:showingPlcHdr')}"


def read_docx(file: Input) -> Iterator[Item]:
    with open_package(file, "DOCX") as package:
        document = docx.Document(package.stream)
    notes = [
        parse_xml(relation.target_part.blob)
        for relation in document.part.rels.values()
        if relation.reltype in {RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES}
    ]
    texts = map(_text, [document.element.body, *notes])
    body = "\n\n".join(filter(None, map(str.strip, texts)))
    if not body and document.element.xpath("//w:drawing | //w:pict"):
        raise Unreadable("has pictures but no text. Run OCR on it.")
    yield from single_document(file.path, _title(document), body)


def _title(document: Any) -> str:
    """The visible title comes first: the title property is often left over from a template."""
    for paragraph in document.paragraphs[:20]:
        if paragraph.style is not None and paragraph.style.name == "Title" and paragraph.text.strip():
            return str(paragraph.text)
    stated = document.core_properties.title
    # python-docx makes this one up for a file with no properties.
    return "" if stated == "Word Document" else str(stated)


def _is_unseen(element: Any) -> bool:
    return element.tag in _UNSEEN or (element.tag == qn("w:sdt") and element.find(_PLACEHOLDER) is not None)


def _text(element: Any) -> str:
    tag = element.tag
    if tag in _TEXT:
        return element.text or ""
    if tag in _MARKS:
        return _MARKS[tag]
    if _is_unseen(element):
        return ""
    inner = "".join(map(_text, element))
    if tag == qn("w:p"):
        return f"{inner.strip()}\n\n" if inner.strip() else ""
    if tag == qn("w:tc"):
        return f"{' '.join(inner.split())} | "
    if tag == qn("w:tr"):
        return f"{inner.removesuffix(' | ')}\n" if inner.strip(" |") else ""
    if tag == qn("w:tbl"):
        return inner and f"{inner}\n"
    return f"\n{inner}" if tag == qn("w:txbxContent") else inner
