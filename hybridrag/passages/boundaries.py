"""The places where a Markdown text may be cut, by kind."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from icu4py.breakers import LineBreaker, SentenceBreaker

from hybridrag.passages.markdown import Block, Markup

LONGEST_INTRODUCTION = 400

_AFTER_BLANK_LINE = re.compile(r"\n\s*\n")
_LINE = re.compile(r"\n(?=[ \t]*+\S)")
_ITEM = re.compile(r"\n(?=[ \t>]*+(?:[-*+•]|\d{1,9}[.)])[ \t])")
_ITEM_NUMBER = re.compile(r"^([ \t]*+\d{1,9})\.", re.MULTILINE)
_STOP = re.compile(r"(?<!\d)[.!?][\"'”’)*_]{0,3}\s+")
_CLAUSE = re.compile(r"[,;:|]\s+|[，、；：]")
_SPACE = re.compile(r"\s+")
_TEXT = re.compile(r"\S")

Places = Iterator[int]


class Boundaries:
    """Finds places to cut. Each kind of place is a method that gives those between `start` and `end`."""

    def __init__(self, body: str, markup: Markup) -> None:
        self.body, self.blocks = body, markup.blocks
        self._block_starts = [block.start for block in self.blocks]
        self._edges = sorted([*markup.lists, *(at for b in self.blocks for at in (b.start, b.end))])
        joints = [(section.start, self._next_text(section.content)) for section in markup.sections]
        for block in self.blocks:
            joints += [(block.start, self._next_text(block.content)), (block.content_end - 1, block.end - 1)]
        # Nothing introduces a block that follows a heading or another block.
        closed = sorted([0, *(s.content for s in markup.sections), *(block.end for block in self.blocks)])
        self._introductions = []
        for opening in sorted([*markup.lists, *self._block_starts]):
            if (start := self._last_sentence(closed[bisect_right(closed, opening) - 1], opening)) is not None:
                self._introductions.append(start)
                joints.append((start, self._next_text(opening)))
        joints.sort()
        self._joint_starts = [start for start, _ in joints]
        self._joint_ends = list(accumulate((end for _, end in joints), max))

    def block_at(self, place: int) -> Block | None:
        """The table or fenced block that a cut here would divide."""
        before = bisect_left(self._block_starts, place)
        return self.blocks[before - 1] if before and place < self.blocks[before - 1].end else None

    def is_joint(self, place: int) -> bool:
        """Whether a cut here would part a heading, an introduction, a header row or a fence from its text."""
        before = bisect_left(self._joint_starts, place)
        return bool(before) and place <= self._joint_ends[before - 1]

    def paragraphs(self, start: int, end: int) -> Places:
        return (place for place in self.inner_paragraphs(start, end) if self._is_unindented(place))

    def introductions(self, start: int, end: int) -> Places:
        return _between(self._introductions, start, end)

    def items(self, start: int, end: int) -> Places:
        return (place for place in self.inner_items(start, end) if self._is_unindented(place))

    def inner_items(self, start: int, end: int) -> Places:
        return (place for place in self._after(_ITEM, start, end) if not self.block_at(place))

    def inner_paragraphs(self, start: int, end: int) -> Places:
        places = [*self._after(_AFTER_BLANK_LINE, start, end), *_between(self._edges, start, end)]
        return (place for place in places if not self.block_at(place))

    def blank_lines_of_code(self, start: int, end: int) -> Places:
        return filter(self.block_at, self._after(_AFTER_BLANK_LINE, start, end))

    def rows(self, start: int, end: int) -> Places:
        """Finds the starts of table rows and of lines of code."""
        return filter(self.block_at, self.lines(start, end))

    def sentences(self, start: int, end: int) -> Places:
        # ICU would end a sentence after the number of a list item, at a line break, and within `![` or `?A=`.
        text = _SPACE.sub(lambda space: " " * len(space[0]), _ITEM_NUMBER.sub(r"\1)", self.body[start:end]))
        for length in accumulate(map(len, SentenceBreaker(text, "en"))):
            if text[length - 1] == " " or not text[length - 1].isascii():
                yield start + length

    def stops(self, start: int, end: int) -> Places:
        """Finds the ends of sentences that ICU misses, because a small letter follows."""
        return self._after(_STOP, start, end)

    def lines(self, start: int, end: int) -> Places:
        return self._after(_LINE, start, end)

    def clauses(self, start: int, end: int) -> Places:
        return self._after(_CLAUSE, start, end)

    def spaces(self, start: int, end: int) -> Places:
        return self._after(_SPACE, start, end)

    def words(self, start: int, end: int) -> Places:
        """Finds word breaks in scripts that have no spaces."""
        return accumulate(map(len, LineBreaker(self.body[start:end], "en")), initial=start)

    def _after(self, pattern: re.Pattern[str], start: int, end: int) -> Places:
        return (found.end() for found in pattern.finditer(self.body, start, end))

    def _is_unindented(self, place: int) -> bool:
        return not self.body.startswith((" ", "\t"), place)

    def _next_text(self, place: int) -> int:
        found = _TEXT.search(self.body, place)
        return found.start() if found else len(self.body)

    def _last_sentence(self, earliest: int, block: int) -> int | None:
        start = max(earliest, block - LONGEST_INTRODUCTION)
        end = start + len(self.body[start:block].rstrip())
        if end == start:
            return None
        places = [*self._after(_AFTER_BLANK_LINE, start, end), *self._after(_ITEM, start, end)]
        places += [*self.sentences(start, end), *([start] if start == earliest else [])]
        return max((place for place in places if place < end), default=None)


def _between(places: list[int], start: int, end: int) -> Places:
    return iter(places[bisect_right(places, start) : bisect_left(places, end)])
