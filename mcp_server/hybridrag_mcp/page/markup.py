"""Renders Markdown as a tree of elements, with matches highlighted. HTML within it stays text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from hybridrag.passages.markdown import OWN_ID
from hybridrag.passages.words import WORD, stems

DEEPEST = 30
"""What is nested more deeply is shown at this depth."""
_LETTERS = re.compile(r"[^\W_]+")

Span = tuple[int, int]


def _drop_ids_of_headings(state: StateCore) -> None:
    for opening, title in pairwise(state.tokens):
        if opening.type == "heading_open":
            title.content = OWN_ID.sub("", title.content).strip()


_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
_PARSER.core.ruler.after("block", "ids_of_headings", _drop_ids_of_headings)


@dataclass
class Element:
    """An HTML element. No attribute but a link's address and a list's first number comes from a document."""

    tag: str
    children: list["Element | str"] = field(default_factory=list)
    href: str | None = None
    start: int = 1


def rendered(markdown: str, *, query: str = "", quote: str = "") -> Element:
    """Renders `markdown`. It highlights `quote`, which is a part of it, or else the words of `query`."""
    tree = _tree(_PARSER.parse(markdown.replace("\f", "\n\n")))
    texts = list(_texts(tree))
    spans = _of_quote(texts, markdown, quote) if quote else _of_query(texts, query)
    _mark(tree, iter(spans))
    return tree


def _tree(blocks: list[Token]) -> Element:
    opened = [Element("div")]
    for token in _flattened(blocks):
        parent = opened[min(len(opened) - 1, DEEPEST)]
        if token.nesting < 0:
            opened.pop()
        elif not token.nesting:
            parent.children.append(_leaf(token))
        else:
            href, start = token.attrs.get("href"), token.attrs.get("start", 1)
            opened.append(Element(token.tag, href=str(href) if href else None, start=int(start)))
            if len(opened) - 1 <= DEEPEST:
                parent.children.append(opened[-1])
    return opened[0]


def _flattened(tokens: list[Token]) -> Iterator[Token]:
    """Yields the visible tokens. An image becomes its alt text: loading it would tell its host who reads."""
    for token in tokens:
        if token.type in ("inline", "image"):
            yield from _flattened(token.children or [])
        elif not token.hidden:
            yield token


def _leaf(token: Token) -> Element | str:
    match token.type:
        case "softbreak":
            return "\n"
        case "fence" | "code_block":
            return Element("pre", [token.content])
    return Element(token.tag, [token.content]) if token.tag else token.content


def _texts(element: Element) -> Iterator[str]:
    for child in element.children:
        yield from [child] if isinstance(child, str) else _texts(child)


def _of_query(texts: list[str], query: str) -> list[list[Span]]:
    wanted = stems(query)
    return [
        [word.span() for word in WORD.finditer(text) if wanted and stems(word[0]) & wanted] for text in texts
    ]


def _of_quote(texts: list[str], markdown: str, quote: str) -> list[list[Span]]:
    """Finds the quote in the shown texts. They lack some words, such as a link's, so this aligns the two."""
    begins = markdown.find(quote)
    written, shown = list(_LETTERS.finditer(markdown)), list(_LETTERS.finditer(" ".join(texts)))
    aligned = SequenceMatcher(None, [word[0] for word in written], [word[0] for word in shown])
    quoted = [
        shown[at + step]
        for source, at, size in aligned.get_matching_blocks()
        for step in range(size)
        if 0 <= begins <= written[source + step].start() < begins + len(quote)
    ]
    first, last = (quoted[0].start(), quoted[-1].end()) if quoted else (0, 0)
    places = accumulate((len(text) + 1 for text in texts), initial=0)
    spans = ((max(first - at, 0), min(last - at, len(text))) for at, text in zip(places, texts, strict=False))
    return [[(start, end)] if start < end else [] for start, end in spans]


def _mark(element: Element, spans: Iterator[list[Span]]) -> None:
    """Wraps the spans in <mark>. `spans` yields a list for each text, in the order of `_texts`."""
    children: list[Element | str] = []
    for child in element.children:
        if isinstance(child, Element):
            _mark(child, spans)
            children.append(child)
            continue
        done = 0
        for start, end in next(spans):
            children += [child[done:start], Element("mark", [child[start:end]])]
            done = end
        children.append(child[done:])
    element.children = [child for child in children if child]
