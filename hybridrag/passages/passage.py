"""A passage, and its place in its document."""

import re
from dataclasses import dataclass
from urllib.parse import quote

LONGEST_GAP = 40


@dataclass(frozen=True)
class Passage:
    """A passage's text and its place in the document. A window has only a text and a page."""

    text: str
    page: int | None = None
    offset: int | None = None
    """Where its own part of the body starts, in characters."""
    heading: str | None = None
    anchor: str | None = None
    lead: int | None = None
    """How many characters at its start are repeated from earlier: a table's header, or an opening fence."""
    tail: int | None = None
    """How many characters at its end were added: a closing fence."""
    gap: str | None = None
    """The white space between it and the next passage."""


def page_starts(body: str) -> list[int]:
    return [0, *(feed.end() for feed in re.finditer("\f", body))]


def gap_at(body: str, place: int) -> str | None:
    after = body[place : place + LONGEST_GAP]
    return after[: len(after) - len(after.lstrip())] or None


def link_into(url: str | None, anchor: str | None, page: int | None = None) -> str | None:
    """Makes a link to a section or a page. A link that already has a fragment is left as it is."""
    fragment = f"page={page}" if page else anchor
    return f"{url}#{quote(fragment, safe='=:')}" if url and fragment and "#" not in url else url
