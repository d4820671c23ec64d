"""Gathers the characters that stand close on one baseline. Of most words, only the two ends are measured."""

import math
import re
from bisect import bisect
from dataclasses import dataclass
from itertools import count, pairwise

from hybridrag.readers.formats.pdf.characters import GONE, RIGHT_TO_LEFT, WORD, Characters, Edges

_WIDEST_SPACE = 0.6
"""In heights of a character."""
# The ends of a word do not show what is raised or lowered within it, as in H2O.
_DIGIT_WITHIN = re.compile(r"[0-9](?<=\S.)(?=[^\s\d])")


@dataclass(slots=True)
class Run:
    start: int
    end: int
    left: float
    right: float
    low: float = math.inf
    high: float = math.inf


def runs_of(page: Characters, has_right_to_left: bool) -> list[Run]:
    """A right-to-left word is a run by itself."""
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
    """The words that do not plainly carry on from the one before."""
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
