"""Passages that follow the structure of a Markdown text.

Filling each passage in turn would let one inserted paragraph shift every later cut, and all that text would
be embedded again. So of several equally good places, the text just after each decides which is taken.
"""

import re
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from hybridrag.passages.boundaries import Boundaries, Places
from hybridrag.passages.markdown import Section, read_markup
from hybridrag.passages.passage import Passage, gap_at, page_starts
from hybridrag.passages.words import UNSPACED, WORD

LONGEST_PER_WORD = 10
"""A passage has at most this many characters for each word aimed at, which makes the average about right."""
UNSPACED_WEIGHT = 4
"""A model reads a Chinese character as one token, as it does about four Latin letters."""
DECIDING_CHARACTERS = 120
THIRD = 1 / 3

_BLANK_LINES = re.compile(r"\s*\n")
_TEXT = re.compile(r"\S")


class CutRule(NamedTuple):
    """Cuts a text at one kind of place. Sizes are shares of the longest passage."""

    places: Callable[[Boundaries, int, int], Places]
    shortest: float
    """No cut may leave less than this."""
    longest: float = 1
    """Only a text longer than this is cut."""


_WHOLE_PARTS = (
    Boundaries.paragraphs,
    Boundaries.introductions,
    Boundaries.items,
    Boundaries.inner_items,
    Boundaries.inner_paragraphs,
    Boundaries.blank_lines_of_code,
    Boundaries.rows,
    Boundaries.sentences,
    Boundaries.stops,
)
RULES = (
    # Even parts are best, but a short passage is better than a cut in a worse place.
    *(CutRule(places, shortest) for places in _WHOLE_PARTS for shortest in (THIRD, 0.1)),
    CutRule(Boundaries.sentences, 0.01, longest=1.5),
    CutRule(Boundaries.lines, THIRD, longest=1.2),
    # A long sentence stays whole while it is not far too long.
    *(CutRule(places, THIRD, 1.5) for places in (Boundaries.clauses, Boundaries.spaces, Boundaries.words)),
)
"""The rules, in order of preference. Each cuts what those before it left too long."""


def split_by_structure(body: str, words: int) -> Iterator[Passage]:
    """Splits a text into passages. A passage never crosses a page, and has one heading."""
    markup = read_markup(body)
    boundaries = Boundaries(body, markup)
    cutter = _Cutter(boundaries, words * LONGEST_PER_WORD)
    pages = page_starts(body)
    sections = dict(_openings(body, markup.sections))
    section = None
    for start, end in pairwise(sorted({*pages, *sections, len(body)})):
        section = sections.get(start, section)
        page = bisect_right(pages, start) if len(pages) > 1 else None
        if WORD.search(body, start, end):
            for first, last in cutter.cut(start, end):
                if body[first:last].strip():
                    yield _passage(boundaries, first, last, page, section)


def _openings(body: str, sections: list[Section]) -> Iterator[tuple[int, Section]]:
    """Finds where each section's passages start. A heading with no text joins its first subsection."""
    start, before = 0, None
    for section in sections:
        if not before or before.level >= section.level or _TEXT.search(body, before.content, section.start):
            start = section.start
        before = section
        yield start, section


def _passage(
    boundaries: Boundaries, start: int, end: int, page: int | None, section: Section | None
) -> Passage:
    body = boundaries.body
    if blank := _BLANK_LINES.match(body, start, end):
        start = blank.end()
    own = body[start:end].rstrip()
    end = start + len(own)
    opened, left_open = boundaries.block_at(start), boundaries.block_at(end)
    lead = opened.lead if opened and start >= opened.content else ""
    tail = left_open.tail if left_open and end < left_open.content_end else ""
    return Passage(
        text=lead + own + tail,
        page=page,
        offset=start,
        heading=(section and section.heading) or None,
        anchor=(section and section.anchor) or None,
        lead=len(lead) or None,
        tail=len(tail) or None,
        gap=gap_at(body, end),
    )


class _Cutter:
    def __init__(self, boundaries: Boundaries, longest: int) -> None:
        self.boundaries, self.body, self.longest = boundaries, boundaries.body, longest
        self._unspaced = array("L", (found.start() for found in UNSPACED.finditer(self.body)))

    def cut(self, start: int, end: int, first_rule: int = 0) -> Iterator[tuple[int, int]]:
        size = self._size(start, end)
        for number, rule in enumerate(RULES[first_rule:], first_rule):
            if size <= rule.longest:
                break
            if len(cuts := self._choose(rule, start, end)) > 2:
                for first, last in pairwise(cuts):
                    yield from self.cut(first, last, number + 1)
                return
        if size <= RULES[-1].longest:
            yield start, end
        else:  # Such as a run of base64.
            yield from pairwise([*range(start, end, max(1, int((end - start) / size))), end])

    def _choose(self, rule: CutRule, start: int, end: int) -> list[int]:
        places = [place for place in rule.places(self.boundaries, start, end) if start < place < end]
        cuts = [start, end]
        for place in sorted(places, key=self._tie_breaker):
            after = bisect_left(cuts, place)
            left, right = self._size(cuts[after - 1], place), self._size(place, cuts[after])
            is_needed = left + right > rule.longest and min(left, right) >= rule.shortest
            if is_needed and not self.boundaries.is_joint(place):
                cuts.insert(after, place)
        return cuts

    def _tie_breaker(self, place: int) -> int:
        return zlib.crc32(self.body[place : place + DECIDING_CHARACTERS].encode())

    def _size(self, start: int, end: int) -> float:
        unspaced = bisect_left(self._unspaced, end) - bisect_left(self._unspaced, start)
        return (end - start + (UNSPACED_WEIGHT - 1) * unspaced) / self.longest
