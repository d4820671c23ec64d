"""What the splitter must know of a Markdown text: its sections, and where its lists, tables and code are."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from html import unescape
from unicodedata import category

from markdown_it import MarkdownIt, rules_block
from markdown_it.token import Token

HEADING_SEPARATOR = " > "
HEADING_CHARACTERS = 150
LONGEST_LEAD = 600
"""A table's header is repeated in each piece only up to this length."""

# {#id} as Hugo and Docusaurus write it, {: #id .class} as MkDocs does, or a tag.
OWN_ID = re.compile(r"""\{:? *#([^\s}]+)[^}]*\}|<a +(?:id|name)=["']([^"']+)["'] */?>(?:</a>)?""")
_LINK = re.compile(r"!?\[([^\[\]]*)\](?:\([^()]*\)|\[[^\[\]]*\])")
_MARKUP = re.compile(r"`([^`]*)`|\\(\W)|</?[a-zA-Z][^<>]*>|\*+|(?<!\w)_+(?=\w*_\b)|(?<=\w)_+(?!\w)")


@dataclass
class Section:
    """A heading and the text under it."""

    start: int
    content: int
    """Where the text after the heading starts."""
    end: int
    """Where its last subsection ends."""
    level: int
    title: str
    heading: str
    """Its title, after those of the sections that it is part of."""
    anchor: str


@dataclass
class Block:
    """A table or a fenced block. A piece of its content is shown between `lead` and `tail`."""

    start: int
    content: int
    content_end: int
    end: int
    lead: str
    tail: str = ""


@dataclass
class Markup:
    """The structure of a text. Each list is in the text's order, and every position starts a line."""

    sections: list[Section] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    lists: list[int] = field(default_factory=list)


def _indented_fence(state: rules_block.StateBlock, line: int, end: int, silent: bool) -> bool:
    """MkDocs indents the fences of its notes and tabs further than CommonMark allows."""
    outer, state.blkIndent = state.blkIndent, state.sCount[line]
    found = rules_block.fence(state, line, end, silent)
    state.blkIndent = outer
    return found


_PARSER = MarkdownIt("commonmark", {"maxNesting": 100}).enable("table").disable("reference")
_PARSER.block.ruler.at("code", _indented_fence)


class _WantedTokens(list[Token]):
    """Keeps only the tokens that `read_markup` needs. All those of a long document would take gigabytes."""

    def append(self, token: Token) -> None:
        is_title = token.type == "inline" and self and self[-1].type == "heading_open"
        is_outermost = token.level == 0 and token.type.endswith(("heading_open", "list_open"))
        if is_title or is_outermost or token.type in ("fence", "table_open"):
            super().append(token)


def read_markup(body: str) -> Markup:
    # Each replacement keeps the length. A Mac types a no-break space if Option is still down from the #.
    text = body.replace("\f", "\n").replace("\r", " ").replace("#\xa0", "# ")
    starts = array("L", [0])
    starts.extend(line.end() for line in re.finditer("\n", text))
    starts.append(len(text))
    tokens, markup, namer = _WantedTokens(), Markup(), _Namer(len(text))
    _PARSER.block.parse(text, _PARSER, {}, tokens)
    list_end = None
    for number, token in enumerate(tokens):
        first, last = token.map or (0, 0)
        start, end = starts[first], starts[last]
        if token.type == "fence":
            markup.blocks.append(_code(text, token.markup, start, starts[first + 1], starts[last - 1], end))
        elif token.type == "table_open":
            markup.blocks.append(
                Block(start, starts[first + 2], end, end, _header(text[start : starts[first + 2]]))
            )
        elif token.type.endswith("list_open"):
            if start != list_end:  # A change of marker starts a new list, but a reader sees the same one.
                markup.lists.append(start)
            list_end = end
        # In plain text, an indented # is a comment, and a rule under a paragraph is no heading.
        elif token.type == "heading_open" and text[start] != " " and last - first <= 2:
            markup.sections.append(namer.section(start, end, int(token.tag[1]), tokens[number + 1].content))
    return markup


def _code(text: str, fence: str, start: int, content: int, last_line: int, end: int) -> Block:
    opening = text[start:content].rstrip()[:LONGEST_LEAD]
    margin = re.sub(r"[^>\s]", " ", opening.partition(fence)[0])
    is_closed = last_line >= content and text[last_line:end].lstrip("> \t").startswith(fence)
    closing = f"\n{margin}{fence}"[:LONGEST_LEAD]
    return Block(start, content, last_line if is_closed else end, end, f"{opening}\n", closing)


def _header(rows: str) -> str:
    if len(rows) > LONGEST_LEAD / 3:
        rows = re.sub(" {2,}", " ", re.sub("-{4,}", "---", rows))
    return rows if len(rows) <= LONGEST_LEAD else ""


class _Namer:
    """Gives each heading its path, its end, and the anchor that GitHub and most site generators give it."""

    def __init__(self, length: int) -> None:
        self.length = length
        self.above: list[Section] = []
        self.slugs: Counter[str] = Counter()

    def section(self, start: int, content: int, level: int, source: str) -> Section:
        source = source[: 4 * HEADING_CHARACTERS]
        words = _MARKUP.sub(lambda m: m[1] or m[2] or "", _LINK.sub(r"\1", OWN_ID.sub("", source)))
        title = " ".join(unescape(words).split())[:HEADING_CHARACTERS]
        own_id = OWN_ID.search(source)
        anchor = (own_id[1] or own_id[2]) if own_id else self._slug(title)
        while self.above and self.above[-1].level >= level:
            self.above.pop().end = start
        path = HEADING_SEPARATOR.join(filter(None, [*(section.title for section in self.above), title]))
        self.above.append(Section(start, content, self.length, level, title, path, anchor))
        return self.above[-1]

    def _slug(self, title: str) -> str:
        # \w leaves out combining marks, such as the vowels of Hindi.
        slug = "".join(c for c in title.lower() if c in " -_" or category(c)[0] in "LMN").replace(" ", "-")
        self.slugs[slug] += 1
        return slug if self.slugs[slug] == 1 else f"{slug}-{self.slugs[slug] - 1}"
