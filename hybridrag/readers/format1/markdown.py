"""Markdown and MDX. The markup stays in the body, where it helps a language model read it."""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt

from hybridrag.readers.format1 import single_document
from hybridrag.readers.formats import Input
from hybridrag.readers.formats.front_matter import split_front_matter
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.formats.values import flat_metadata
from hybridrag.readers.model import Item

_HEADING_ANCHOR = re.compile(r"\s*\{#[^}]*\}$")
_TITLE_WITHIN = 20_000
_MARKDOWN = MarkdownIt()


def read_markdown(file: Input) -> Iterator[Item]:
    return _document(file.path, *split_front_matter(text_of(file)))


def read_mdx(file: Input) -> Iterator[Item]:
    front, body = split_front_matter(text_of(file))
    return _document(file.path, front, _without_modules(body))


def _document(path: str, front: dict[str, Any], body: str) -> Iterator[Item]:
    metadata = flat_metadata(front)
    titles = [metadata.pop(key) for key in list(metadata) if key.casefold() == "title"]
    title = next((title for title in titles if isinstance(title, str)), None)
    return single_document(path, title or _first_heading(body), body, metadata)


def _first_heading(body: str) -> str | None:
    tokens = _MARKDOWN.parse(body[:_TITLE_WITHIN])
    for position, token in enumerate(tokens):
        # A lower heading names the document only when nothing comes before it.
        if token.type == "heading_open" and (token.tag == "h1" or position == 0):
            parts = tokens[position + 1].children or []
            text = "".join(part.content for part in parts if part.type in {"text", "code_inline"})
            return _HEADING_ANCHOR.sub("", text).strip()
    return None


def _without_modules(body: str) -> str:
    """Drops MDX's import and export blocks, but not code samples that look like them."""
    lines = body.split("\n")
    for token in reversed(_MARKDOWN.parse(body)):
        if token.type == "paragraph_open" and token.level == 0 and token.map:
            start, end = token.map
            if lines[start].startswith(("import ", "export ")):
                del lines[start:end]
    return "\n".join(lines).strip("\n")
