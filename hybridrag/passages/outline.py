"""A document's sections, for reading one of them."""

import re
from dataclasses import dataclass
from itertools import pairwise

from hybridrag.errors import InvalidInput
from hybridrag.passages.markdown import HEADING_SEPARATOR, read_markup
from hybridrag.passages.piece import page_starts


@dataclass
class Chapter:
    """A section with its subsections."""

    heading: str
    anchor: str
    level: int
    start: int
    end: int


def outline_of(body: str) -> list[Chapter]:
    chapters: list[Chapter] = []
    unfinished: list[Chapter] = []
    for section in read_markup(body).sections:
        while unfinished and unfinished[-1].level >= section.level:
            unfinished.pop().end = section.start
        chapters.append(Chapter(section.heading, section.anchor, section.level, section.start, len(body)))
        unfinished.append(chapters[-1])
    return chapters


def pages_of(body: str) -> list[Chapter]:
    """Each is named as a link to it ends. A text with no form feed has none."""
    starts = page_starts(body) if "\f" in body else []
    return [
        Chapter(f"#page={number}", f"page={number}", 0, start, end)
        for number, (start, end) in enumerate(pairwise([*starts, len(body)]), 1)
    ]


def chapter_named(chapters: list[Chapter], name: str, offset: int = 0) -> Chapter:
    """By its path of headings, the end of that path, or its anchor. Of several, the one at `offset`."""
    wanted = re.sub("^#+ ", "", " ".join(name.split())).casefold()
    found = (
        [chapter for chapter in chapters if chapter.heading.casefold() == wanted]
        or [
            chapter for chapter in chapters if chapter.heading.casefold().endswith(HEADING_SEPARATOR + wanted)
        ]
        or [chapter for chapter in chapters if chapter.anchor.casefold() == wanted.lstrip("#")]
    )
    if not found:
        raise InvalidInput(
            f"The document has no section {name[:200]!r}. Its outline lists those that it has."
        )
    if len(found) == 1:
        return found[0]
    for chapter in found:
        if offset and chapter.start <= offset < chapter.end:
            return chapter
    choices = "; ".join(f"{chapter.heading!r} (#{chapter.anchor})" for chapter in found[:10])
    raise InvalidInput(f"Several sections have that name: {choices}. Name one by its anchor, with the #.")
