"""The text layer of a PDF. Every page ends with a form feed, from which a hit's page is counted."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing

import pypdfium2 as pdfium

from hybridrag.documents import limits
from hybridrag.documents.formats import Input, single_document
from hybridrag.documents.model import Item, Skipped, Unreadable

# PDFium marks a hyphen that splits a word across lines.
_SPLIT_WORD = re.compile("[\x02\ufffe]\n?")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
# What a print driver writes when the author gave no title.
_NOT_A_TITLE = re.compile(r"(?i)untitled|\(?anonymous\)?|microsoft \w+ - .*|.*\.(docx?|dvi|indd|pdf|tex)")
_GARBLED_SHARE = 0.2


def read_pdf(file: Input) -> Iterator[Item]:
    pages: list[str] = []
    scanned: list[int] = []
    garbled: list[int] = []
    length = 0
    with closing(_open(file)) as pdf:
        title = pdf.get_metadata_value("Title").strip()
        for number in range(1, len(pdf) + 1):
            with closing(pdf[number - 1]) as page, closing(page.get_textpage()) as layer:
                text = _SPLIT_WORD.sub("", layer.get_text_range().replace("\r\n", "\n")).strip()
                if not text and any(page.get_objects(filter=[pdfium.raw.FPDF_PAGEOBJ_IMAGE])):
                    scanned.append(number)
            if _is_garbled(text):
                garbled.append(number)
                text = ""
            pages.append(_CONTROL.sub(" ", text).translate(_LIGATURES))
            if (length := length + len(text)) > limits.BODY_CHARACTERS:
                raise Unreadable(
                    f"passes the limit of {limits.BODY_CHARACTERS:,} characters on page {number:,}. Split it."
                )
    if not any(pages):
        cause = "its fonts do not say which letters they draw" if garbled else "it is a scan or a drawing"
        raise Unreadable(f"has no readable text: {cause}. Run OCR on it, for example with ocrmypdf.")
    yield from single_document(
        file.path, None if _NOT_A_TITLE.fullmatch(title) else title, "\f".join(pages) + "\f"
    )
    for numbers, cause in [(scanned, "only an image"), (garbled, "fonts that map to no letters")]:
        if numbers:
            listed = ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
            yield Skipped(
                file.path, f"is indexed without the pages that have {cause} ({listed}). They need OCR."
            )


def _open(file: Input) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file.stream.read())
    except pdfium.PdfiumError as error:
        if error.err_code in {pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY}:
            raise Unreadable("is locked with a password. Save a copy without one.") from error
        raise Unreadable("is damaged, or is not a PDF. Export or copy it again.") from error


def _is_garbled(text: str) -> bool:
    """A font with no Unicode map gives its glyph numbers: control, private and unassigned characters."""
    marks = "".join(text.split())
    odd = sum(mark == "\ufffd" or unicodedata.category(mark) in {"Cc", "Co", "Cn"} for mark in marks)
    return odd > len(marks) * _GARBLED_SHARE
