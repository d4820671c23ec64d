"""The characters of a page and their places, with repairs to the letters that PDFium gets wrong."""

import ctypes
import math
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Sequence
from ctypes import byref
from itertools import repeat
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdfium2 import raw

from hybridrag.readers.formats.pdf import calls

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
SPLIT_WORD = "\ufffe"
"""The character that PDFium gives for a hyphen at the end of a line."""
GONE = "\x01"
"""Stands for a character that was taken out, so that the others keep their places."""
WORD = re.compile(rf"[^\s{SPLIT_WORD}]+{SPLIT_WORD}?")

_FONT_NAME_BYTES = ctypes.c_ulong(200)
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENTS = dict(zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", _COMBINING, strict=True))
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_LAM_ALEF = re.compile("\u0644[\u0622\u0623\u0625\u0627]")


Box = tuple[float, float, float, float]
"""A rectangle's left, bottom, right and top."""


class Edges(NamedTuple):
    """The boxes of many characters."""

    lefts: Sequence[float]
    lows: Sequence[float]
    rights: Sequence[float]
    highs: Sequence[float]


class Characters:
    """A page's characters. Their coordinates are turned so that most text runs from left to right."""

    def __init__(self, layer: pdfium.PdfTextPage) -> None:
        self._raw, count = calls.pointer(layer.raw), layer.count_chars()
        text = layer.get_text_range()
        if len(text) != count:  # PDFium counts in UTF-16, and leaves out what it cannot map.
            text = "".join(chr(min(raw.FPDFText_GetUnicode(layer, at), 0x10FFFF)) for at in range(count))
        self.text: str = text.replace("\x02", SPLIT_WORD)
        samples = (word.start() for at in range(9) if (word := WORD.search(self.text, at * count // 9)))
        turns = Counter(round(raw.FPDFText_GetCharAngle(layer, at) / math.pi * 2) % 4 for at in samples)
        self.turns: int = max(turns, key=turns.__getitem__, default=0)
        self._rect, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._font = ctypes.create_string_buffer(_FONT_NAME_BYTES.value)

    def turned(self, left: float, bottom: float, right: float, top: float) -> Box:
        for _ in range(self.turns):
            left, bottom, right, top = -top, left, -bottom, right
        return left, bottom, right, top

    def box(self, at: int) -> Box:
        calls.char_box(self._raw, at, byref(rect := self._rect))
        return self.turned(rect.left, rect.bottom, rect.right, rect.top)

    def edges(self, places: Sequence[int]) -> Edges:
        if self.turns:
            return Edges(*zip(*map(self.box, places), strict=True))
        size = ctypes.sizeof(raw.FS_RECTF)
        rects = ctypes.create_string_buffer(size * len(places))
        targets = map(byref, repeat(rects), range(0, len(rects), size))
        list(map(calls.char_box, repeat(self._raw), places, targets))
        edges = array("f", rects.raw).tolist()
        return Edges(edges[0::4], edges[3::4], edges[2::4], edges[1::4])

    def baseline(self, at: int) -> float:
        calls.char_origin(self._raw, at, byref(x := self._x), byref(y := self._y))
        return self.turned(x.value, y.value, x.value, y.value)[1] if self.turns else y.value

    def size(self, at: int) -> float:
        calls.char_matrix(self._raw, at, byref(matrix := self._matrix))
        size: float = abs(calls.char_font_size(self._raw, at)) * math.hypot(matrix.c, matrix.d)
        if size > 2:
            return size
        _, bottom, _, top = self.box(at)  # A font that is drawn in the file may have any scale.
        return max(top - bottom, 1)

    def is_slanted(self, at: int) -> bool:
        calls.char_matrix(self._raw, at, byref(matrix := self._matrix))
        return bool(min(abs(matrix.a), abs(matrix.b)) > 0.2 * math.hypot(matrix.a, matrix.b))

    def font(self, at: int) -> str:
        calls.char_font(self._raw, at, self._font, _FONT_NAME_BYTES, None)
        return self._font.value.decode("latin-1")


def with_accents_placed(page: Characters) -> str:
    """Joins each accent to its letter, which TeX draws separately. The text keeps its length."""
    if not (accents := [found.start() for found in _ACCENT.finditer(page.text)]):
        return page.text
    text = list(page.text)
    for at in accents:
        left, bottom, right, top = page.box(at)
        # Most grave accents are the quotes of code.
        start, end = (at, at + 2) if text[at] == "`" else (max(at - 120, 0), at + 4)
        for other in sorted(range(start, min(end, len(text))), key=lambda other: abs(other - at)):
            if text[other] in _ACCENTS or not text[other].isalpha():
                continue
            box = page.box(other)
            letter = unicodedata.normalize("NFC", text[other].replace("ı", "i") + _ACCENTS[text[at]])
            is_above = box[0] < (left + right) / 2 < box[2] and box[1] < (bottom + top) / 2 < box[3] + 2
            if is_above and len(letter) == 1:
                text[other], text[at] = letter, GONE
                for beside in (at - 1, at + 1) if abs(other - at) <= 3 else ():
                    if text[beside : beside + 1] == [" "] and _is_made_up(page, beside, other):
                        text[beside] = GONE
                break
    return "".join(text)


def _is_made_up(page: Characters, space: int, letter: int) -> bool:
    """Whether PDFium invented this space, as it does for the step to or from an accent."""
    before = next((at for at in range(space - 1, -1, -1) if page.text[at] not in _ACCENTS), letter)
    after = next((at for at in range(space + 1, len(page.text)) if page.text[at] not in _ACCENTS), letter)
    one, other = page.box(before), page.box(after)
    return abs(other[0] - one[2]) < 0.12 * (one[3] - one[1])


def with_ligatures_turned(page: Characters) -> str:
    """Restores the order of the letters in right-to-left ligatures, which PDFium reverses."""
    text, glyphs = page.text, list[list[int]]()
    last: Box | None = None
    for found in RIGHT_TO_LEFT.finditer(text):
        if (box := page.box(at := found.start())) == last and glyphs[-1][1] == at:
            glyphs[-1][1] += 1
        else:
            glyphs.append([at, at + 1])
        last = box
    ligatures = [(start, end) for start, end in glyphs if end - start > 1 and text[start:end].isalpha()]
    # It takes apart a presentation form after reversing, and then lam stands before alef, as it should.
    if not any(_LAM_ALEF.fullmatch(text, start, end) for start, end in ligatures):
        for start, end in ligatures:
            text = text[:start] + text[start:end][::-1] + text[end:]
    return text
