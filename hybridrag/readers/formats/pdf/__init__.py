"""Reads the text layer of a PDF. Every page ends with a form feed, from which a hit's page is counted.

A page's characters are gathered into fragments, those into spans, and those into tables and Markdown.
"""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from functools import partial

import pypdfium2 as pdfium

from hybridrag.currency.dates import day_of
from hybridrag.readers import limits
from hybridrag.readers.formats import Input, single_document
from hybridrag.readers.formats.pdf.characters import Characters
from hybridrag.readers.formats.pdf.extras import add_annotations, descriptions, is_scan, rulings_of
from hybridrag.readers.formats.pdf.fragments import fragments_of
from hybridrag.readers.formats.pdf.halves import in_halves
from hybridrag.readers.formats.pdf.layout import Sizes, page_markdown, with_words_joined
from hybridrag.readers.formats.pdf.margins import drop_running_text
from hybridrag.readers.formats.pdf.spans import Page, spans_of
from hybridrag.readers.model import Item, Skipped, Unreadable

_GARBLED_SHARE = 0.2
_UNUSUAL = re.compile(r"[^\w\s!-~]")


def read_pdf(file: Input) -> Iterator[Item]:
    with closing(_open(file)) as pdf:
        title = pdf.get_metadata_value("Title")
        updated = day_of(pdf.get_metadata_value("ModDate")) or day_of(pdf.get_metadata_value("CreationDate"))
        pdf.init_forms()
        pages = in_halves(partial(_read_pages, pdf), len(pdf))
    scanned = [number for number, page in enumerate(pages, 1) if page.is_scan]
    garbled = [number for number, page in enumerate(pages, 1) if page.is_garbled]
    if not any(page.spans and not page.is_scan for page in pages):
        cause = "its fonts do not say which letters they draw" if garbled else "it is a scan or a drawing"
        raise Unreadable(f"has no readable text: {cause}. Run OCR on it, for example with ocrmypdf.")
    sizes = Sizes.of(pages)
    drop_running_text(pages, sizes.body)
    body = with_words_joined("".join(f"{page_markdown(page, sizes)}\f" for page in pages))
    yield from single_document(file.path, title, body, updated=updated)
    yield from _pages_left_out(file.path, scanned, garbled)


def _read_pages(pdf: pdfium.PdfDocument, places: range) -> list[Page]:
    pages, length = [], 0
    for place in places:
        with closing(pdf[place]) as drawn:
            pages.append(page := _read_page(drawn))
            text = " ".join(span.text for span in page.spans)
            if _is_garbled(text):
                page.spans, page.is_garbled = [], True
            else:
                page.is_scan = is_scan(drawn, text)
        limits.check(length := length + len(text), limits.BODY_CHARACTERS, "characters")
    return pages


def _read_page(drawn: pdfium.PdfPage) -> Page:
    with closing(drawn.get_textpage()) as text:
        characters = Characters(text)
        rulings = [] if characters.turns else rulings_of(drawn)
        fragments = fragments_of(characters, rulings)
    add_annotations(drawn, fragments)
    return Page(spans_of(fragments), rulings, characters.turned(*drawn.get_bbox())[1::2], descriptions(drawn))


def _open(file: Input) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(file.stream.read())
    except pdfium.PdfiumError as error:
        if error.err_code in {pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY}:
            raise Unreadable("is locked with a password. Save a copy without one.") from error
        raise Unreadable("is damaged, or is not a PDF. Export or copy it again.") from error


def _is_garbled(text: str) -> bool:
    """Whether the text is glyph numbers, which a font with no Unicode map gives in place of letters."""
    odd = sum(
        char == "\ufffd" or unicodedata.category(char) in {"Cc", "Co", "Cn"}
        for char in _UNUSUAL.findall(text)
    )
    return odd > 0 and odd > len("".join(text.split())) * _GARBLED_SHARE


def _pages_left_out(path: str, scanned: list[int], garbled: list[int]) -> Iterator[Skipped]:
    for numbers, cause in [(scanned, "only an image"), (garbled, "fonts that map to no letters")]:
        if numbers:
            listed = ", ".join(map(str, numbers[:10])) + (", …" if len(numbers) > 10 else "")
            yield Skipped(path, f"is indexed without the pages that have {cause} ({listed}). They need OCR.")
