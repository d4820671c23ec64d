"""Markdown as a tree of elements, with the matches marked. HTML within it stays text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import accumulate

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from hybridrag.passages.words import WORD, stems

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_LETTERS = re.compile(r"[^\W_]+")

Span = tuple[int, int]


@dataclass
class Element:
    """An HTML element. No attribute but a link's address and a list's first number comes from a document."""

    tag: str
    children: list["Element | str"] = field(default_factory=list)
    href: str | None = None
    start: int | None = None


def rendered(markdown: str, *, query: str = "", quote: str = "") -> Element:
    """Marks `quote`, which is a part of `markdown`, or else the words of `query`."""
    tree = Element("div", _children(SyntaxTreeNode(_PARSER.parse(markdown.replace("\f", "\n\n")))))
    texts = list(_texts(tree))
    spans = _of_quote(texts, markdown, quote) if quote else _of_query(texts, query)
    _mark(tree, iter(spans))
    return tree


def _children(node: SyntaxTreeNode) -> list[Element | str]:
    return [part for child in node.children for part in _converted(child)]


def _converted(node: SyntaxTreeNode) -> list[Element | str]:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak":
            return ["\n"]
        case "code_inline":
            return [Element("code", [node.content])]
        case "fence" | "code_block":
            return [Element("pre", [node.content])]
        case "link":
            return [Element("a", _children(node), href=str(node.attrs["href"]))]
        case "ordered_list":
            return [Element("ol", _children(node), start=int(node.attrs.get("start", 1)))]
        # An image gives its description. Loading it would tell its host who reads what.
        case "inline" | "image":
            return _children(node)
    return _children(node) if node.hidden else [Element(node.tag, _children(node))]


def _texts(element: Element) -> Iterator[str]:
    for child in element.children:
        yield from [child] if isinstance(child, str) else _texts(child)


def _of_query(texts: list[str], query: str) -> list[list[Span]]:
    wanted = stems(query)
    return [
        [word.span() for word in WORD.finditer(text) if wanted and stems(word[0]) & wanted] for text in texts
    ]


def _of_quote(texts: list[str], markdown: str, quote: str) -> list[list[Span]]:
    """The Markdown has words that are not shown, such as those of an address, so the two are aligned."""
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
    """`spans` has those of each text, in the order of `_texts`."""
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
