"""The text that an embedding model is given for a passage, and for a query."""

import re

from hybridrag.passages.markdown import HEADING_SEPARATOR
from hybridrag.passages.passage import Passage
from hybridrag.passages.windows import split

TITLE_CHARACTERS = 150
"""How much of the title, and of the headings, is embedded with each passage."""

_UNREAD = re.compile(
    r"""(?<=\])\((?:[^()\s]|\([^()\s]*\))*(?:\ +"[^"]*")?\)  # a link's target
    | ^\ {0,3}\[[^\]^\n]+\]:\ +\S+$                          # or its definition
    | \b(?:href|src)="[^"]*"
    | \{:?\ *\#[^{}\n]*\}$                                   # a heading's id
    | ^[-|:=\ \t]{3,}$                                       # a rule, which costs a token for each dash
    """,
    re.MULTILINE | re.VERBOSE,
)


def headings_under(title: str, path: str) -> str:
    """Returns the end of a path of headings, without those that repeat the document's title."""
    headings = [heading for heading in path.split(HEADING_SEPARATOR) if heading != title]
    return HEADING_SEPARATOR.join(headings)[-TITLE_CHARACTERS:]


def embedded_window(prefix: str, title: str, text: str) -> str:
    """Composes the text that is embedded for a window. The ingest pipeline composes the same."""
    return f"{prefix}{title[:TITLE_CHARACTERS]}\n{text}" if title else prefix + text


def embedded_passage(prefix: str, title: str, passage: Passage) -> str:
    if passage.offset is None:
        return embedded_window(prefix, title, passage.text)
    above = headings_under(title, passage.heading or "")
    text = " ".join(_UNREAD.sub("", passage.text).split()) or passage.text
    return embedded_window(prefix, title, f"{above}\n{text}" if above else text)


def embedded_query(prefix: str, query: str, passage_words: int) -> str:
    """Composes the text that is embedded for a query, cut to about what a model reads."""
    return prefix + next((text for text, _ in split(query, max(passage_words, 100))), query[:1000])
