"""What a page shows besides its text layer: lines, form values, notes typed onto it, and pictures."""

import ctypes
from collections.abc import Callable, Iterator
from itertools import repeat
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from hybridrag.readers.formats import markup
from hybridrag.readers.formats.pdf import calls
from hybridrag.readers.formats.pdf.fragments import Fragment, Ruling

STAMP_CHARACTERS = 100
_THIN = 2.5
_MOST_OBJECTS = 5000
"""A page with more is a drawing, or places each letter by itself."""
_HIDDEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW


def is_scan(page: pdfium.PdfPage, text: str) -> bool:
    """Whether a page has only pictures, or is mostly pictures with no more text than a stamp."""
    if len(text) > STAMP_CHARACTERS:
        return False
    bounds = [image.get_bounds() for image in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE])]
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(bounds) and (not text or area > 0.5 * page.get_width() * page.get_height())


def rulings_of(page: pdfium.PdfPage) -> list[Ruling]:
    """Returns the page's horizontal lines from the bottom up, with reviewers' strike-outs."""
    rulings, count = [], min(raw.FPDFPage_CountObjects(page), _MOST_OBJECTS)
    edges = left, bottom, right, top = [ctypes.c_float() for _ in range(4)]
    for drawn in map(ctypes.c_void_p, map(calls.page_object, repeat(calls.pointer(page.raw)), range(count))):
        if calls.object_type(drawn) == raw.FPDF_PAGEOBJ_PATH:
            calls.object_bounds(drawn, *map(ctypes.byref, edges))
            if top.value - bottom.value <= _THIN < right.value - left.value:
                rulings.append(Ruling((top.value + bottom.value) / 2, left.value, right.value))
    for annotation, kind in _annotations(page):
        if kind != raw.FPDF_ANNOT_STRIKEOUT:
            continue
        for number in range(raw.FPDFAnnot_CountAttachmentPoints(annotation)):
            raw.FPDFAnnot_GetAttachmentPoints(annotation, number, quad := raw.FS_QUADPOINTSF())
            rulings.append(Ruling((quad.y1 + quad.y3) / 2, min(quad.x1, quad.x2), max(quad.x1, quad.x2)))
    return sorted(rulings)


def add_annotations(page: pdfium.PdfPage, fragments: list[Fragment]) -> None:
    """Puts each value beside the text on its line, or else after the text above it."""
    for annotation, kind in _annotations(page):
        if not (text := " ".join(_shown(page, annotation, kind).split())):
            continue
        raw.FPDFAnnot_GetRect(annotation, box := raw.FS_RECTF())
        bottom, top = sorted((box.bottom, box.top))
        beside = [at for at, fragment in enumerate(fragments) if bottom - 3 <= fragment.baseline <= top - 2]
        if beside:
            before = [at for at in beside if fragments[at].left <= box.left]
            near = (
                max(before, key=lambda at: fragments[at].left)
                if before
                else min(beside, key=lambda at: fragments[at].left)
            )
            place, baseline, size = near + bool(before), fragments[near].baseline, fragments[near].size
        else:
            above = [at for at, fragment in enumerate(fragments) if fragment.baseline > bottom]
            near = min(above, key=lambda at: (round(fragments[at].baseline), -at), default=-1)
            place, baseline, size = near + 1, max(bottom + 2, top - 12), 10
        right = min(box.right, box.left + 0.5 * size * len(text))
        fragments.insert(place, Fragment(text, box.left, right, baseline, size))


def _annotations(page: pdfium.PdfPage) -> Iterator[tuple[Any, int]]:
    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind != raw.FPDF_ANNOT_LINK and not raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN:
            yield annotation, kind
        raw.FPDFPage_CloseAnnot(annotation)


def _shown(page: pdfium.PdfPage, annotation: Any, kind: int) -> str:
    if kind == raw.FPDF_ANNOT_FREETEXT:
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    if kind != raw.FPDF_ANNOT_WIDGET:
        return ""
    if not (form := page.formenv):  # Merging files often loses the form, and keeps its fields.
        return _string(raw.FPDFAnnot_GetStringValue, annotation, b"V").removeprefix("Off")
    field = raw.FPDFAnnot_GetFormFieldType(form, annotation)
    if field in {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}:
        return markup.TICKED if raw.FPDFAnnot_IsChecked(form, annotation) else markup.UNTICKED
    if field in {raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX}:
        options = range(raw.FPDFAnnot_GetOptionCount(form, annotation))
        if chosen := [at for at in options if raw.FPDFAnnot_IsOptionSelected(form, annotation, at)]:
            return ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, annotation, at) for at in chosen)
    is_secret = raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    return "" if is_secret else _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation)


def descriptions(page: pdfium.PdfPage) -> list[str]:
    """Returns the alt text of the page's figures, if the PDF is tagged."""
    if not (tree := raw.FPDF_StructTree_GetForPage(page)):
        return []
    waiting = [
        raw.FPDF_StructTree_GetChildAtIndex(tree, at) for at in range(raw.FPDF_StructTree_CountChildren(tree))
    ]
    found = []
    for element in waiting:
        if not element or len(waiting) > _MOST_OBJECTS:
            continue
        if (
            raw.FPDF_StructElement_GetAltText(element, None, 0) > 2
            and _string(raw.FPDF_StructElement_GetType, element) == "Figure"
        ):
            found.append(markup.picture(_string(raw.FPDF_StructElement_GetAltText, element)))
        children = range(raw.FPDF_StructElement_CountChildren(element))
        waiting += filter(None, (raw.FPDF_StructElement_GetChildAtIndex(element, at) for at in children))
    raw.FPDF_StructTree_Close(tree)
    return list(filter(None, found))


def _string(function: Callable[..., int], *arguments: object) -> str:
    buffer = (ctypes.c_ushort * (function(*arguments, None, 0) // 2 + 1))()
    function(*arguments, buffer, ctypes.sizeof(buffer))
    return bytes(buffer).decode("utf-16-le", "ignore").rstrip("\0")
