"""A document's sections, for reading one of them."""

import re
from itertools import pairwise

from hybridrag.errors import InvalidInput
from hybridrag.passages.markdown import HEADING_SEPARATOR, Section, read_markup
from hybridrag.passages.passage import page_starts


def outline_of(body: str) -> list[Section]:
    return read_markup(body).sections


def page_named(body: str, name: str) -> Section | None:
    """Finds the page that a name such as `#page=3` asks for. Gives None for any other name."""
    if not (wanted := re.fullmatch(r"#?page=([0-9]{1,9})", name.strip())):
        return None
    starts = page_starts(body) if "\f" in body else []
    pages = [(start, end) for start, end in pairwise([*starts, len(body)]) if start < end]
    if not 1 <= (number := int(wanted[1])) <= len(pages):
        last = f"Its last is {len(pages)}" if pages else "It is not divided into pages"
        raise InvalidInput(f"The document has no page {number}. {last}.")
    start, end = pages[number - 1]
    return Section(start, start, end, level=0, title="", heading="", anchor=wanted[0])


def section_named(sections: list[Section], name: str, offset: int = 0) -> Section:
    """Finds a section by its path of headings, the end of that path, or its anchor. `offset` breaks a tie."""
    wanted = re.sub("^#+ ", "", " ".join(name.split())).casefold()
    found = (
        [section for section in sections if section.heading.casefold() == wanted]
        or [
            section for section in sections if section.heading.casefold().endswith(HEADING_SEPARATOR + wanted)
        ]
        or [section for section in sections if section.anchor.casefold() == wanted.lstrip("#")]
    )
    if not found:
        raise InvalidInput(
            f"The document has no section {name[:200]!r}. Its outline lists those that it has."
        )
    if len(found) == 1:
        return found[0]
    for section in found:
        if offset and section.start <= offset < section.end:
            return section
    choices = "; ".join(f"{section.heading!r} (#{section.anchor})" for section in found[:10])
    raise InvalidInput(f"Several sections have that name: {choices}. Name one by its anchor, with the #.")
