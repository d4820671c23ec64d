"""Why a PDF, or some of its pages, cannot be read."""

import re
import unicodedata
from collections.abc import Iterator

import pypdfium2 as pdfium

from hybridrag.readers.formats import Input
from hybridrag.readers.model import Skipped, Unreadable

_GARBLED_SHARE = 0.2
_UNUSUAL = re.compile(r"[^\w\s!-~]")


def open_pdf(file: Input) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file.stream.read())
    except pdfium.PdfiumError as error:
        if error.err_code in {pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY}:
            raise Unreadable("is locked with a password. Save a copy without one.") from error
        raise Unreadable("is damaged, or is not a PDF. Export or copy it again.") from error


def is_garbled(text: str) -> bool:
    """A font with no Unicode map gives its glyph numbers: control, private and unassigned characters."""
    odd = sum(
        mark == "\ufffd" or unicodedata.category(mark) in {"Cc", "Co", "Cn"}
        for mark in _UNUSUAL.findall(text)
    )
    return odd > 0 and odd > len("".join(text.split())) * _GARBLED_SHARE


def no_text(garbled: list[int]) -> Unreadable:
    cause = "its fonts do not say which letters they draw" if garbled else "it is a scan or a drawing"
    return Unreadable(f"has no readable text: {cause}. Run OCR on it, for example with ocrmypdf.")


def pages_left_out(path: str, scanned: list[int], garbled: list[int]) -> Iterator[Skipped]:
    for numbers, cause in [(scanned, "only an image"), (garbled, "fonts that map to no letters")]:
        if numbers:
            listed = ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
            yield Skipped(path, f"is indexed without the pages that have {cause} ({listed}). They need OCR.")
