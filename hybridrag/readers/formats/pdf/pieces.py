"""Runs of characters with their text, font and size, cut where a line strikes them out."""

import re
from bisect import bisect
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from hybridrag.readers.formats.pdf.characters import GONE, RIGHT_TO_LEFT, Characters
from hybridrag.readers.formats.pdf.letters import with_accents_placed, with_ligatures_turned
from hybridrag.readers.formats.pdf.runs import Run, runs_of
from hybridrag.readers.formats.symbols import in_unicode

_OF_A_SYMBOL_FONT = re.compile("[\uf020-\uf0ff]")
_WATERMARK_SIZE = 30
_FIXED_PITCH = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|monaco|cm[a-z]*tt\d|[es][cf]tt\d|typewriter|nimbusmon|code"
)


class Rule(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


@dataclass
class Piece:
    """Text on one baseline, in one size, with no wide gap."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_code: bool = False
    is_struck: bool = False
    after_space: bool = True


def pieces_of(page: Characters, rules: list[Rule]) -> list[Piece]:
    """In the order in which they are drawn."""
    page.text = with_accents_placed(page)
    if has_right_to_left := bool(RIGHT_TO_LEFT.search(page.text)):
        page.text = with_ligatures_turned(page)
    pieces = []
    for run in runs_of(page, has_right_to_left):
        piece = _piece(page, run)
        if piece.size > _WATERMARK_SIZE and page.is_slanted(run.start):
            continue
        if rules and (through := _rules_through(piece, rules)):
            pieces += _struck_apart(page, run, through)
        else:
            pieces.append(piece)
    return [piece for piece in pieces if piece.text]


def _piece(page: Characters, run: Run, is_struck: bool = False) -> Piece:
    at, text = run.start, page.text[run.start : run.end]
    if not text.isascii():
        text = _OF_A_SYMBOL_FONT.sub(lambda mark: in_unicode(mark[0], page.font(at + mark.start())), text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = " ".join(text.replace(GONE, "").split())
    is_code, after_space = _is_fixed_pitch(page.font(at)), page.text[at - 1] == " "
    return Piece(text, run.left, run.right, page.baseline(at), page.size(at), is_code, is_struck, after_space)


@lru_cache(maxsize=1000)
def _is_fixed_pitch(font: str) -> bool:
    return bool(_FIXED_PITCH.search(font))


def _rules_through(piece: Piece, rules: list[Rule]) -> list[Rule]:
    low = bisect(rules, (piece.baseline + 0.15 * piece.size,))
    high = bisect(rules, (piece.baseline + 0.5 * piece.size,), low)
    return [rule for rule in rules[low:high] if rule.left < piece.right and piece.left < rule.right]


def _struck_apart(page: Characters, run: Run, through: list[Rule]) -> list[Piece]:
    def is_struck(at: int) -> bool:
        left, _, right, _ = page.box(at)
        return any(rule.left < (left + right) / 2 < rule.right for rule in through)

    pieces = []
    drawn = (at for at in range(run.start, run.end) if not page.text[at].isspace())
    for struck, alike in groupby(drawn, key=is_struck):
        places = list(alike)
        part = Run(places[0], places[-1] + 1, page.box(places[0])[0], page.box(places[-1])[2])
        pieces.append(_piece(page, part, struck))
    return pieces
