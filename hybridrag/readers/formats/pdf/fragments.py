"""Gathers a page's characters into fragments, which are cut where a line strikes text out."""

import math
import re
from bisect import bisect
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, groupby, pairwise
from typing import NamedTuple

from hybridrag.readers.formats.markup import in_unicode
from hybridrag.readers.formats.pdf.characters import (
    GONE,
    RIGHT_TO_LEFT,
    WORD,
    Characters,
    Edges,
    with_accents_placed,
    with_ligatures_turned,
)

_OF_A_SYMBOL_FONT = re.compile("[\uf020-\uf0ff]")
_WATERMARK_SIZE = 30
_FIXED_PITCH = re.compile(
    r"(?i)mono(?!type)|courier|consol|menlo|monaco|cm[a-z]*tt\d|[es][cf]tt\d|typewriter|nimbusmon|code"
)
_WIDEST_SPACE = 0.6
"""The widest gap within a run, as a share of a character's height."""
# The ends of a word do not show what is raised or lowered within it, as in H2O.
_DIGIT_WITHIN = re.compile(r"[0-9](?<=\S.)(?=[^\s\d])")


@dataclass(slots=True)
class Run:
    """A range of a page's characters that stand close together on one baseline."""

    start: int
    end: int
    left: float
    right: float
    low: float = math.inf
    high: float = math.inf


class Ruling(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


@dataclass
class Fragment:
    """Text on one baseline, in one size, with no wide gap."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    is_code: bool = False
    is_struck: bool = False
    after_space: bool = True


def fragments_of(page: Characters, rulings: list[Ruling]) -> list[Fragment]:
    """Returns the page's fragments, in the order in which they are drawn."""
    page.text = with_accents_placed(page)
    if has_right_to_left := bool(RIGHT_TO_LEFT.search(page.text)):
        page.text = with_ligatures_turned(page)
    fragments = []
    for run in _runs(page, has_right_to_left):
        fragment = _fragment(page, run)
        if fragment.size > _WATERMARK_SIZE and page.is_slanted(run.start):
            continue
        if rulings and (through := _rulings_through(fragment, rulings)):
            fragments += _struck_apart(page, run, through)
        else:
            fragments.append(fragment)
    return [fragment for fragment in fragments if fragment.text]


def _fragment(page: Characters, run: Run, is_struck: bool = False) -> Fragment:
    at, text = run.start, page.text[run.start : run.end]
    if not text.isascii():
        text = _OF_A_SYMBOL_FONT.sub(lambda char: in_unicode(char[0], page.font(at + char.start())), text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    text = " ".join(text.replace(GONE, "").split())
    is_code, after_space = _is_fixed_pitch(page.font(at)), page.text[at - 1] == " "
    return Fragment(
        text, run.left, run.right, page.baseline(at), page.size(at), is_code, is_struck, after_space
    )


@lru_cache(maxsize=1000)
def _is_fixed_pitch(font: str) -> bool:
    return bool(_FIXED_PITCH.search(font))


def _rulings_through(fragment: Fragment, rulings: list[Ruling]) -> list[Ruling]:
    low = bisect(rulings, (fragment.baseline + 0.15 * fragment.size,))
    high = bisect(rulings, (fragment.baseline + 0.5 * fragment.size,), low)
    return [
        ruling
        for ruling in rulings[low:high]
        if ruling.left < fragment.right and fragment.left < ruling.right
    ]


def _struck_apart(page: Characters, run: Run, through: list[Ruling]) -> list[Fragment]:
    def is_struck(at: int) -> bool:
        left, _, right, _ = page.box(at)
        return any(ruling.left < (left + right) / 2 < ruling.right for ruling in through)

    fragments = []
    drawn = (at for at in range(run.start, run.end) if not page.text[at].isspace())
    for struck, alike in groupby(drawn, key=is_struck):
        places = list(alike)
        part = Run(places[0], places[-1] + 1, page.box(places[0])[0], page.box(places[-1])[2])
        fragments.append(_fragment(page, part, struck))
    return fragments


def _runs(page: Characters, has_right_to_left: bool) -> list[Run]:
    """Groups characters into runs, mostly by measuring the ends of words. A right-to-left word is one run."""
    text, runs = page.text, list[Run]()
    if not (words := list(map(re.Match.span, WORD.finditer(text)))):
        return []
    starts, ends = zip(*words, strict=True)
    first, last = page.edges(starts), page.edges([end - 1 for end in ends])
    with_digits = {bisect(starts, found.start()) - 1 for found in _DIGIT_WITHIN.finditer(text)}
    examined = range(len(words)) if has_right_to_left else sorted({0, *_breaks(first, last), *with_digits})
    for at, following in pairwise([*examined, len(words)]):
        word = Run(starts[at], ends[at], first.lefts[at], last.rights[at], first.lows[at], first.highs[at])
        if has_right_to_left and RIGHT_TO_LEFT.search(text, word.start, word.end):
            edges = page.edges(range(word.start, word.end))
            runs.append(Run(word.start, word.end, min(edges.lefts), max(edges.rights)))
        elif at not in with_digits and _is_even(word, last, at):
            _add(runs, word)
        else:
            for place in range(word.start, word.end):
                if text[place] != GONE:
                    left, low, right, high = page.box(place)
                    _add(runs, Run(place, place + 1, left, right, low, high))
        if runs and following > at + 1:
            runs[-1].end, runs[-1].right = ends[following - 1], last.rights[following - 1]
    return runs


def _breaks(first: Edges, last: Edges) -> list[int]:
    """Returns the indexes of the words that do not plainly continue the word before."""
    own = first.lefts[1:], first.lows[1:], first.highs[1:], last.lows[1:], last.highs[1:]
    return [
        at
        for at, left, low, high, last_low, last_high, right_before, low_before, high_before in zip(
            count(1), *own, last.rights, last.lows, last.highs, strict=False
        )
        if not (low == last_low == low_before and high == last_high == high_before)
        or not 0 < left - right_before < _WIDEST_SPACE * (high - low)
    ]


def _is_even(word: Run, last: Edges, at: int) -> bool:
    widest = 1.1 * (word.high - word.low) * (word.end - word.start)
    is_level = _is_level(word, last.lows[at], last.highs[at])
    return is_level and word.left <= last.lefts[at] and word.right - word.left < widest


def _is_level(run: Run, low: float, high: float) -> bool:
    return abs(low - run.low) < 0.1 * (run.high - run.low) > abs(high - run.high)


def _add(runs: list[Run], run: Run) -> None:
    height, last = run.high - run.low, runs[-1] if runs else None
    if (
        last
        and -height < run.left - last.right < _WIDEST_SPACE * height
        and _is_level(run, last.low, last.high)
    ):
        last.end, last.right = run.end, run.right
    else:
        runs.append(run)
