"""Joins pieces into spans: a line of a column, or of a table's cell."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby

from hybridrag.readers.formats import markup
from hybridrag.readers.formats.pdf.characters import RIGHT_TO_LEFT
from hybridrag.readers.formats.pdf.pieces import Piece, Rule

Span = Piece

_WIDE_GAP = 0.9
"""In font sizes. Justified text seldom stretches a space this far."""
_LIGATURES = re.compile("[\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc]")
LABEL = re.compile(
    r"[^\w\s]|\(?(\d{1,3}(\.\d{1,3})*|[a-zA-Z]|[ivx]{1,4})[.)]|\d{1,2}(\.\d{1,2})+|\[\w{1,8}\]"
)


@dataclass
class Page:
    spans: list[Span]
    """In the order in which they are drawn, which is mostly the order of reading."""
    rules: list[Rule]
    extent: tuple[float, ...]
    """The heights of its lower and upper edge."""
    descriptions: list[str]
    is_scan: bool = False
    is_garbled: bool = False


def spans_of(pieces: list[Piece]) -> list[Span]:
    spans: list[Span] = []
    line: list[Piece] = []
    main = None
    for piece in pieces:
        if main and abs(piece.baseline - main.baseline) >= 0.7 * max(piece.size, main.size):
            spans += _line(line, main)
            line, main = [], None
        line.append(piece)
        main = main if main and main.size >= 0.9 * piece.size else piece
    return spans + (_line(line, main) if main else [])


def _line(pieces: list[Piece], main: Piece) -> list[Span]:
    if len(pieces) == 1 and not main.is_struck and main.text.isascii():
        return pieces
    has_right_to_left = any(RIGHT_TO_LEFT.search(piece.text) for piece in pieces if not piece.text.isascii())
    if has_right_to_left:
        pieces.sort(key=lambda piece: piece.left)
    groups = [[pieces[0]]]
    for piece in pieces[1:]:
        last = groups[-1][-1]
        gap = (piece.left - last.right) / max(piece.size, last.size)
        is_label = len(groups[-1]) == 1 and 0 < gap < 3 and last is pieces[0] and LABEL.fullmatch(last.text)
        is_code = last.is_code and piece.is_code and gap > 0 and all(one.is_code for one in pieces)
        if -2 < gap < _WIDE_GAP or is_label or is_code:
            groups[-1].append(piece)
        else:
            groups.append([piece])
    spans = [_span(group, has_right_to_left) for group in groups]
    return spans[::-1] if has_right_to_left and _reads_leftwards(pieces) else spans


def _span(pieces: list[Piece], has_right_to_left: bool) -> Span:
    main = max(pieces, key=lambda piece: (round(piece.size), len(piece.text)))
    is_code = all(piece.is_code for piece in pieces)
    text = _in_reading_order(pieces) if has_right_to_left else _joined(pieces, main, is_code)
    if not text.isascii():
        text = _LIGATURES.sub(lambda form: unicodedata.normalize("NFKC", form[0]), text)
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    return Span(text, left, right, main.baseline, main.size, is_code)


def _joined(pieces: list[Piece], main: Piece, is_code: bool) -> str:
    parts: list[tuple[int, bool, str]] = []
    last = None
    for piece in pieces:
        rise = (piece.baseline - main.baseline) / main.size
        shift = 0 if piece.size > 0.92 * main.size else (rise > 0.2) - (rise < -0.08)
        gap = (piece.left - last.right) / main.size if last else 0
        space = " " if gap > 0.17 or (last and piece.after_space and gap > 0.08) else ""
        if is_code and gap > _WIDE_GAP:
            space = " " * round(gap / 0.6)
        if last and shift < 0 < parts[-1][0] and _is_fraction(last, piece):
            parts[-1] = (0, piece.is_struck, markup.fraction(last.text.rstrip("/⁄"), piece.text))
        else:
            parts.append((shift, piece.is_struck, space + piece.text))
        last = piece
    written = []
    for (shift, is_struck), alike in groupby(parts, key=lambda part: part[:2]):
        text = "".join(part[2] for part in alike)
        text = markup.superscript(text) if shift > 0 else markup.subscript(text) if shift else text
        written.append(markup.struck(text) if is_struck else text)
    return "".join(written).strip()


def _is_fraction(above: Piece, below: Piece) -> bool:
    """A power and an index start at the same place. A fraction's parts are centred, and further apart."""
    is_centred = abs(above.left + above.right - below.left - below.right) < 0.2 * below.size
    return is_centred and above.baseline - below.baseline > below.size


def _reads_leftwards(pieces: list[Piece]) -> bool:
    text = "".join(piece.text for piece in pieces)
    return 2 * len(RIGHT_TO_LEFT.findall(text)) >= sum(map(str.isalpha, text))


def _in_reading_order(pieces: list[Piece]) -> str:
    """From left to right on the page. Only a run of right-to-left words has a piece for each word."""
    if _reads_leftwards(pieces):
        ordered = pieces[::-1]
    else:
        runs = groupby(pieces, key=lambda piece: bool(RIGHT_TO_LEFT.search(piece.text)))
        ordered = [piece for leftwards, run in runs for piece in (list(run)[::-1] if leftwards else run)]
    return " ".join(piece.text for piece in ordered)
