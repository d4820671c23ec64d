"""The text layer of a PDF. Every page ends with a form feed, from which a hit's page is counted."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium

from hybridrag.readers import limits
from hybridrag.readers.format1 import single_document
from hybridrag.readers.formats import Input
from hybridrag.readers.formats.pdf.faults import is_garbled, no_text, open_pdf, pages_left_out
from hybridrag.readers.model import Item

# PDFium marks a hyphen that splits a word across lines.
_SPLIT_WORD = re.compile("[\x02\ufffe]\n?")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# What a print driver writes when the author gave no title.
_NOT_A_TITLE = re.compile(r"(?i)untitled|\(?anonymous\)?|microsoft \w+ - .*|.*\.(docx?|dvi|indd|pdf|tex)")


def read_pdf(file: Input) -> Iterator[Item]:
    pages: list[str] = []
    scanned: list[int] = []
    garbled: list[int] = []
    length = 0
    with closing(open_pdf(file)) as pdf:
        title = pdf.get_metadata_value("Title").strip()
        for number in range(1, len(pdf) + 1):
            with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as layer:
                text = _SPLIT_WORD.sub("", layer.get_text_range().replace("\r\n", "\n")).strip()
                if not text and any(page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(number)
            if is_garbled(text):
                garbled.append(number)
                text = ""
            pages.append(_CONTROL.sub(" ", text).translate(_LIGATURES))
            limits.check(length := length + len(text), limits.BODY_CHARACTERS, "characters")
    if not any(pages):
        raise no_text(garbled)
    yield from single_document(
        file.path, None if _NOT_A_TITLE.fullmatch(title) else title, "\f".join(pages) + "\f"
    )
    yield from pages_left_out(file.path, scanned, garbled)
