"""A document's sections, for reading one of them."""

import re
from dataclasses import dataclass
from itertools import pairwise

from hybridrag.errors import InvalidInput
from hybridrag.passages.markdown import HEADING_SEPARATOR, read_markup
from hybridrag.passages.passage import page_starts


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


def page_named(body: str, name: str) -> Chapter | None:
    """Finds the page that a name such as `#page=3` asks for. Gives None for any other name."""
    if not (wanted := re.fullmatch(r"#?page=([0-9]{1,9})", name.strip())):
        return None
    starts = page_starts(body) if "\f" in body else []
    pages = [(start, end) for start, end in pairwise([*starts, len(body)]) if start < end]
    if not 1 <= (number := int(wanted[1])) <= len(pages):
        last = f"Its last is {len(pages)}" if pages else "It is not divided into pages"
        raise InvalidInput(f"The document has no page {number}. {last}.")
    return Chapter("", wanted[0], 0, *pages[number - 1])


def chapter_named(chapters: list[Chapter], name: str, offset: int = 0) -> Chapter:
    """Finds a section by its path of headings, the end of that path, or its anchor. `offset` breaks a tie."""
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
