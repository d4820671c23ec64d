"""The characters of a page, and where each is."""

import ctypes
import math
import re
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
"""PDFium's mark for a hyphen at the end of a line."""
GONE = "\x01"
"""Stands for a character that was taken out, so that the others keep their places."""
WORD = re.compile(rf"[^\s{SPLIT_WORD}]+{SPLIT_WORD}?")

_FONT_NAME_BYTES = ctypes.c_ulong(200)

Box = tuple[float, float, float, float]
"""Left, bottom, right and top."""


class Edges(NamedTuple):
    """The boxes of many characters."""

    lefts: Sequence[float]
    lows: Sequence[float]
    rights: Sequence[float]
    highs: Sequence[float]


class Characters:
    """Their coordinates are turned so that most of the text runs from left to right."""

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
