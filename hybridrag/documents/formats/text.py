"""Plain text and reStructuredText, and the decoding that all text formats share."""

import io
import re
from collections.abc import Iterator

from hybridrag.documents.formats import Input, single_document
from hybridrag.documents.model import Item, Unreadable

_RST_TITLE = re.compile(r"^ *(\S.*)\n([=\-~^\"'`#*+_])\2{2,} *$", re.MULTILINE)
_RST_HEADING = re.compile(
    r"(?:\A|(?<=\n\n))(?P<over>[^\w\s]{3,}\n *)?(?P<title>\S.*)\n(?P<mark>[=\-~^\"'`#*+_])(?P=mark){2,}$",
    re.MULTILINE,
)
_RST_ROLE = re.compile(r":[\w:.-]+:`|`+")


def decoded(file: Input) -> io.TextIOWrapper:
    return io.TextIOWrapper(file.stream, encoding="utf-8-sig")


def refuse_binary(text: str) -> str:
    if "\0" in text:
        raise Unreadable("has NUL bytes, so it is binary or UTF-16. Save it as UTF-8 text, or exclude it.")
    return text


def text_of(file: Input) -> str:
    # In a body a form feed ends a page, which only a PDF has.
    lines = refuse_binary(decoded(file).read()).replace("\f", "\n").split("\n")
    return "\n".join(map(str.rstrip, lines)).strip("\n")


def read_plain(file: Input) -> Iterator[Item]:
    return single_document(file.path, None, text_of(file))


def read_rst(file: Input) -> Iterator[Item]:
    # The markup is kept: it reads as text, and rendering would drop every directive that Sphinx adds.
    text = text_of(file)
    heading = _RST_TITLE.search(text)
    body = _with_markdown_headings(text) if file.markdown else text
    return single_document(file.path, _RST_ROLE.sub("", heading[1]) if heading else None, body)


def _with_markdown_headings(rst: str) -> str:
    """A heading's level is the order in which its kind of rule first appears. Tildes would open a fence."""
    levels: dict[tuple[bool, str], int] = {}

    def heading(found: re.Match[str]) -> str:
        level = levels.setdefault((bool(found["over"]), found["mark"]), min(len(levels) + 1, 6))
        return f"{'#' * level} {_RST_ROLE.sub('', found['title'].strip())}"

    return _RST_HEADING.sub(heading, rst)
