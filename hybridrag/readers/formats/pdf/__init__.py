"""The text layer of a PDF. Every page ends with a form feed, from which a hit's page is counted."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

import pypdfium2 as pdfium

from hybridrag.readers import limits
from hybridrag.readers.formats import Input, single_document
from hybridrag.readers.formats.pdf.characters import Characters
from hybridrag.readers.formats.pdf.extras import add_annotations, descriptions, is_scan, rules_of
from hybridrag.readers.formats.pdf.faults import is_garbled, no_text, open_pdf, pages_left_out
from hybridrag.readers.formats.pdf.halves import in_halves
from hybridrag.readers.formats.pdf.hyphens import with_words_joined
from hybridrag.readers.formats.pdf.layout import Sizes, page_markdown
from hybridrag.readers.formats.pdf.margins import drop_running_text
from hybridrag.readers.formats.pdf.pieces import pieces_of
from hybridrag.readers.formats.pdf.spans import Page, spans_of
from hybridrag.readers.model import Item


def read_pdf(file: Input) -> Iterator[Item]:
    with closing(open_pdf(file)) as pdf:
        title = pdf.get_metadata_value("Title")
        pdf.init_forms()
        pages = in_halves(partial(_read_pages, pdf), len(pdf))
    scanned = [number for number, page in enumerate(pages, 1) if page.is_scan]
    garbled = [number for number, page in enumerate(pages, 1) if page.is_garbled]
    if not any(page.spans and not page.is_scan for page in pages):
        raise no_text(garbled)
    sizes = Sizes.of(pages)
    drop_running_text(pages, sizes.body)
    body = with_words_joined("".join(f"{page_markdown(page, sizes)}\f" for page in pages))
    yield from single_document(file.path, title, body)
    yield from pages_left_out(file.path, scanned, garbled)


def _read_pages(pdf: pdfium.PdfDocument, places: range) -> list[Page]:
    pages, length = [], 0
    for place in places:
        with closing(pdf[place]) as drawn:
            pages.append(page := _read_page(drawn))
            text = " ".join(span.text for span in page.spans)
            if is_garbled(text):
                page.spans, page.is_garbled = [], True
            else:
                page.is_scan = is_scan(drawn, text)
        limits.check(length := length + len(text), limits.BODY_CHARACTERS, "characters")
    return pages


def _read_page(drawn: pdfium.PdfPage) -> Page:
    with closing(drawn.get_textpage()) as text:
        characters = Characters(text)
        rules = [] if characters.turns else rules_of(drawn)
        pieces = pieces_of(characters, rules)
    add_annotations(drawn, pieces)
    return Page(spans_of(pieces), rules, characters.turned(*drawn.get_bbox())[1::2], descriptions(drawn))
