"""Joins fragments into spans: a line of a column, or of a table's cell."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby

from hybridrag.readers.formats import markup
from hybridrag.readers.formats.pdf.characters import RIGHT_TO_LEFT
from hybridrag.readers.formats.pdf.fragments import Fragment, Ruling

Span = Fragment

_WIDE_GAP = 0.9
"""The gap that ends a span, in font sizes. Justified text seldom stretches a space this far."""
_LIGATURES = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]")
LABEL = re.compile(
    r"[^\w\s]|\(?(\d{1,3}(\.\d{1,3})*|[a-zA-Z]|[ivx]{1,4})[.)]|\d{1,2}(\.\d{1,2})+|\[\w{1,8}\]"
)


@dataclass
class Page:
    spans: list[Span]
    """The spans in the order in which they are drawn, which is mostly the order of reading."""
    rulings: list[Ruling]
    extent: tuple[float, ...]
    """The heights of the page's lower and upper edge."""
    descriptions: list[str]
    is_scan: bool = False
    is_garbled: bool = False


def spans_of(fragments: list[Fragment]) -> list[Span]:
    spans: list[Span] = []
    line: list[Fragment] = []
    main = None
    for fragment in fragments:
        if main and abs(fragment.baseline - main.baseline) >= 0.7 * max(fragment.size, main.size):
            spans += _line(line, main)
            line, main = [], None
        line.append(fragment)
        main = main if main and main.size >= 0.9 * fragment.size else fragment
    return spans + (_line(line, main) if main else [])


def _line(fragments: list[Fragment], main: Fragment) -> list[Span]:
    if len(fragments) == 1 and not main.is_struck and main.text.isascii():
        return fragments
    has_right_to_left = any(
        RIGHT_TO_LEFT.search(fragment.text) for fragment in fragments if not fragment.text.isascii()
    )
    if has_right_to_left:
        fragments.sort(key=lambda fragment: fragment.left)
    groups = [[fragments[0]]]
    for fragment in fragments[1:]:
        last = groups[-1][-1]
        gap = (fragment.left - last.right) / max(fragment.size, last.size)
        is_label = (
            len(groups[-1]) == 1 and 0 < gap < 3 and last is fragments[0] and LABEL.fullmatch(last.text)
        )
        is_code = last.is_code and fragment.is_code and gap > 0 and all(one.is_code for one in fragments)
        if -2 < gap < _WIDE_GAP or is_label or is_code:
            groups[-1].append(fragment)
        else:
            groups.append([fragment])
    spans = [_span(group, has_right_to_left) for group in groups]
    return spans[::-1] if has_right_to_left and _reads_leftwards(fragments) else spans


def _span(fragments: list[Fragment], has_right_to_left: bool) -> Span:
    main = max(fragments, key=lambda fragment: (round(fragment.size), len(fragment.text)))
    is_code = all(fragment.is_code for fragment in fragments)
    text = _in_reading_order(fragments) if has_right_to_left else _joined(fragments, main, is_code)
    if not text.isascii():
        text = _LIGATURES.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
    left, right = min(fragment.left for fragment in fragments), max(fragment.right for fragment in fragments)
    return Span(text, left, right, main.baseline, main.size, is_code)


def _joined(fragments: list[Fragment], main: Fragment, is_code: bool) -> str:
    parts: list[tuple[int, bool, str]] = []
    last = None
    for fragment in fragments:
        rise = (fragment.baseline - main.baseline) / main.size
        shift = 0 if fragment.size > 0.92 * main.size else (rise > 0.2) - (rise < -0.08)
        gap = (fragment.left - last.right) / main.size if last else 0
        space = " " if gap > 0.17 or (last and fragment.after_space and gap > 0.08) else ""
        if is_code and gap > _WIDE_GAP:
            space = " " * round(gap / 0.6)
        if last and shift < 0 < parts[-1][0] and _is_fraction(last, fragment):
            parts[-1] = (0, fragment.is_struck, markup.fraction(last.text.rstrip("/⁄"), fragment.text))
        else:
            parts.append((shift, fragment.is_struck, space + fragment.text))
        last = fragment
    written = []
    for (shift, is_struck), alike in groupby(parts, key=lambda part: part[:2]):
        text = "".join(part[2] for part in alike)
        text = markup.superscript(text) if shift > 0 else markup.subscript(text) if shift else text
        written.append(markup.struck(text) if is_struck else text)
    return "".join(written).strip()


def _is_fraction(above: Fragment, below: Fragment) -> bool:
    """Whether two fragments are centred one above the other. A power and an index are left-aligned."""
    is_centred = abs(above.left + above.right - below.left - below.right) < 0.2 * below.size
    return is_centred and above.baseline - below.baseline > below.size


def _reads_leftwards(fragments: list[Fragment]) -> bool:
    text = "".join(fragment.text for fragment in fragments)
    return 2 * len(RIGHT_TO_LEFT.findall(text)) >= sum(map(str.isalpha, text))


def _in_reading_order(fragments: list[Fragment]) -> str:
    """Joins fragments that are sorted from left to right. Each right-to-left word is one fragment."""
    if _reads_leftwards(fragments):
        ordered = fragments[::-1]
    else:
        runs = groupby(fragments, key=lambda fragment: bool(RIGHT_TO_LEFT.search(fragment.text)))
        ordered = [
            fragment for leftwards, run in runs for fragment in (list(run)[::-1] if leftwards else run)
        ]
    return " ".join(fragment.text for fragment in ordered)
