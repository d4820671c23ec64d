"""Writes a page's spans as Markdown: headings, paragraphs, lists, code and tables."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from hybridrag.readers.formats import markup
from hybridrag.readers.formats.pdf.characters import SPLIT_WORD
from hybridrag.readers.formats.pdf.columns import Table, in_reading_order
from hybridrag.readers.formats.pdf.spans import Page, Span

_HEADING_SIZE = 1.15
_HEADING_CHARACTERS = 120
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")
_BULLET = re.compile(r"(?m)^[•◦▪▫■●○‣∙➢] *")
_SPLIT = re.compile(rf"{SPLIT_WORD}(?:[\n ](?=(\w+)))?")
_FIRST_PART = re.compile(r"(-?)(\w*)$")
_BETWEEN_WORDS = re.compile(rf"[^\w{SPLIT_WORD}-]+")


@dataclass
class Sizes:
    """The document's font sizes."""

    body: float
    headings: list[float]
    """The sizes of headings, largest first."""

    @classmethod
    def of(cls, pages: list[Page]) -> Self:
        characters: Counter[float] = Counter()
        for page in pages:
            for span in page.spans:
                characters[round(span.size)] += 1 if span.is_code else len(span.text)
        [(body, most)] = characters.most_common(1)
        # Where small print is the most common, the ordinary text is still no heading.
        body = max(
            size
            for size, count in characters.items()
            if count >= 0.5 * most and (count > 500 or size == body)
        )
        return cls(body, sorted((size for size in characters if size >= _HEADING_SIZE * body), reverse=True))

    def level(self, span: Span) -> int:
        size = round(span.size)
        return min(self.headings.index(size) + 1, 6) if size in self.headings else 0


def page_markdown(page: Page, sizes: Sizes) -> str:
    def kind(part: Span | Table) -> int | str:
        if isinstance(part, list):
            return "table"
        return sizes.level(part) or ("code" if part.is_code else "prose")

    blocks: list[str] = []
    above: list[Span] = []
    for found, alike in groupby(in_reading_order(page), key=kind):
        parts = list(alike)
        spans = [part for part in parts if isinstance(part, Span)]
        # One line in the font of code, in the middle of a paragraph, is a name or an address.
        if found == "prose" or (
            found == "code"
            and len(spans) == 1
            and above
            and _joint(above[-1], spans[0]) != "\n\n"
            and spans[0].left <= above[-1].left + 1
        ):
            above += spans
            continue
        if isinstance(found, int) and not _is_heading(spans):
            above += spans
            continue
        blocks.append(_prose(above))
        above = []
        if found == "table":
            blocks += [markup.table(part) for part in parts if isinstance(part, list)]
        elif isinstance(found, int):
            blocks.append(f"{'#' * found} {' '.join(span.text for span in spans)}")
        else:
            blocks.append(_code(spans))
    return _CONTROL.sub(" ", "\n\n".join(filter(None, [*blocks, _prose(above), *page.descriptions])))


def _is_heading(spans: list[Span]) -> bool:
    text = "".join(span.text for span in spans)
    return len(text) <= _HEADING_CHARACTERS and sum(map(str.isalpha, text)) > 1


def _joint(above: Span, span: Span) -> str:
    drop = (above.baseline - span.baseline) / span.size
    if abs(drop) < 0.5:
        return " "
    # A sentence runs on at the top of the next column, and in double-spaced text.
    return "\n" if 0 < drop < 1.45 or span.text[0].islower() else "\n\n"


def _prose(spans: list[Span]) -> str:
    joints = ["", *map(_joint, spans, spans[1:])]
    text = "".join(joint + span.text for joint, span in zip(joints, spans, strict=False))
    return _BULLET.sub("- ", markup.escaped(text))


def _code(spans: list[Span]) -> str:
    margin = min(span.left for span in spans)
    lines = []
    for above, span in zip([spans[0], *spans], spans, strict=False):
        gap = "\n" if above.baseline - span.baseline > 1.9 * span.size else ""
        width = (span.right - span.left) / len(span.text)
        lines.append(gap + " " * min(round((span.left - margin) / max(width, 1)), 80) + span.text)
    return markup.fenced("\n".join(lines))


def with_words_joined(text: str) -> str:
    """Joins words that were split at a line's end. The rest of the text shows whether a hyphen belongs."""
    if SPLIT_WORD not in text:
        return text
    whole = set(text.replace(f"{SPLIT_WORD}\n", SPLIT_WORD).replace(f"{SPLIT_WORD} ", SPLIT_WORD).split())
    words = set(_BETWEEN_WORDS.split(" ".join(whole).lower()))

    def joint(split: re.Match[str]) -> str:
        before = _FIRST_PART.search(text[max(split.start() - 40, 0) : split.start()])
        assert before
        first, second = before[2].lower(), split[1]
        if not second or f"{first}-{second.lower()}" in words:
            return "-"
        if first + second.lower() in words:
            return ""
        are_words = min(len(first), len(second)) > 2 and {first, second.lower()} <= words
        is_name = second[0].isdigit() or first[-1:].isdigit() or second[0].isupper() != before[2].isupper()
        return "-" if before[1] or is_name or are_words else ""

    return _SPLIT.sub(joint, text)
