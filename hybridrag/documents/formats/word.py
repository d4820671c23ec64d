"""Word documents, read from their XML: python-docx's paragraphs omit content controls and text boxes."""

import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from hybridrag.documents import limits
from hybridrag.documents.formats import Input, single_document
from hybridrag.documents.formats.markup import table
from hybridrag.documents.model import Item, Unreadable

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_TEXT = {qn("w:t"), qn("m:t")}
_UNSEEN = {
    *map(qn, ["w:del", "w:moveFrom", "w:pPr"]),
    # The second copy of a text box, for old versions of Word.
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}
_PLACEHOLDER = f"{qn('w:sdtPr')}/{qn('w:showingPlcHdr')}"


def read_docx(file: Input) -> Iterator[Item]:
    data = file.stream.read()
    if data.startswith(_OLE_SIGNATURE):
        raise Unreadable("is locked with a password, or is an old .doc. Save it as DOCX without a password.")
    try:
        _refuse_bomb(data)
        document = docx.Document(io.BytesIO(data))
    except (zipfile.BadZipFile, KeyError, ValueError, etree.XMLSyntaxError) as error:
        raise Unreadable("is damaged, or is not a Word document. Save it again as DOCX.") from error
    notes = [
        parse_xml(relation.target_part.blob)
        for relation in document.part.rels.values()
        if relation.reltype in {RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES}
    ]
    parts = [document.element.body, *notes]
    if file.markdown:
        texts = [_markdown(part, _heading_levels(document)) for part in parts]
    else:
        texts = [_text(part) for part in parts]
    body = "\n\n".join(filter(None, map(str.strip, texts)))
    if not body and document.element.xpath("//w:drawing | //w:pict"):
        raise Unreadable("has pictures but no text. Run OCR on it.")
    yield from single_document(file.path, _title(document), body)


def _refuse_bomb(data: bytes) -> None:
    allowed = limits.expanded_bytes(len(data), 2 * limits.DOCUMENT_FILE_BYTES)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > allowed:
            raise Unreadable(f"expands past its limit of {limits.in_mib(allowed)}. Split it.")


def _title(document: Any) -> str:
    """The visible title comes first: the title property is often left over from a template."""
    for paragraph in document.paragraphs[:20]:
        if paragraph.style is not None and paragraph.style.name == "Title" and paragraph.text.strip():
            return str(paragraph.text)
    stated = document.core_properties.title
    # python-docx makes this one up for a file with no properties.
    return "" if stated == "Word Document" else str(stated)


def _heading_levels(document: Any) -> dict[str, int]:
    """By the style's id, which Word translates. Its name stays in English."""
    named = ((style, re.fullmatch(r"(?i)heading ([1-9])", style.name or "")) for style in document.styles)
    return {style.style_id: min(int(heading[1]), 6) for style, heading in named if heading}


def _markdown(element: Any, levels: dict[str, int]) -> str:
    if _is_unseen(element):
        return ""
    if element.tag == qn("w:tbl"):
        rows = [
            ["".join(map(_text, cell)) for cell in _parts(row, "w:tc")] for row in _parts(element, "w:tr")
        ]
        return (grid := table(rows)) and f"{grid}\n\n"
    if element.tag != qn("w:p"):
        return "".join(_markdown(child, levels) for child in element)
    text, style = _text(element), element.find(f"{qn('w:pPr')}/{qn('w:pStyle')}")
    if text and style is not None and (level := levels.get(style.get(qn("w:val")))):
        return f"{'#' * level} {' '.join(text.split())}\n\n"
    return f"- {text}" if text and element.find(f"{qn('w:pPr')}/{qn('w:numPr')}") is not None else text


def _parts(element: Any, tag: str) -> Iterator[Any]:
    """A table's own rows, or a row's own cells. A content control may stand around each."""
    for child in element:
        if child.tag == qn(tag):
            yield child
        elif not _is_unseen(child):
            yield from _parts(child, tag)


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
