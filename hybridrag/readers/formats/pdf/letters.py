"""Mends the letters that PDFium takes apart or turns round. The text keeps its length."""

import re
import unicodedata

from hybridrag.readers.formats.pdf.characters import GONE, RIGHT_TO_LEFT, Box, Characters

_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328"
_ACCENTS = dict(zip("`´ˆ˜¯˘˙¨˚˝ˇ¸˛", _COMBINING, strict=True))
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_LAM_ALEF = re.compile("\u0644[\u0622\u0623\u0625\u0627]")


def with_accents_placed(page: Characters) -> str:
    """TeX draws an accent as a character of its own, above its letter."""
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
    """PDFium takes the step to or from an accent for a space."""
    before = next((at for at in range(space - 1, -1, -1) if page.text[at] not in _ACCENTS), letter)
    after = next((at for at in range(space + 1, len(page.text)) if page.text[at] not in _ACCENTS), letter)
    one, other = page.box(before), page.box(after)
    return abs(other[0] - one[2]) < 0.12 * (one[3] - one[1])


def with_ligatures_turned(page: Characters) -> str:
    """PDFium reverses right-to-left text by characters, and so also those that one glyph stands for."""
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
