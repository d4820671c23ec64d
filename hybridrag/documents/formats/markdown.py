"""Markdown and MDX. The markup stays in the body, where it helps a language model read it."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any

import yaml
from markdown_it import MarkdownIt

from hybridrag.documents.formats import Input, single_document
from hybridrag.documents.formats.records import flat_metadata
from hybridrag.documents.formats.text import text_of
from hybridrag.documents.model import Item, Unreadable

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$\n*", re.DOTALL | re.MULTILINE)
_STARTS_WITH_A_KEY = re.compile(r"(?:#.*\n)*[\w-]+[ \t]*[:=]")
_HEADING_ANCHOR = re.compile(r"\s*\{#[^}]*\}$")
_TITLE_WITHIN = 20_000
_MARKDOWN = MarkdownIt()


def read_markdown(file: Input) -> Iterator[Item]:
    return _document(file.path, *_split(text_of(file)))


def read_mdx(file: Input) -> Iterator[Item]:
    front, body = _split(text_of(file))
    return _document(file.path, front, _without_modules(body))


def _document(path: str, front: dict[str, Any], body: str) -> Iterator[Item]:
    metadata = flat_metadata(front)
    titles = [metadata.pop(key) for key in list(metadata) if key.casefold() == "title"]
    title = next((title for title in titles if isinstance(title, str)), None)
    return single_document(path, title or _first_heading(body), body, metadata)


def _split(text: str) -> tuple[dict[str, Any], str]:
    if not (block := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        # BaseLoader keeps every value as typed: 1.10 is not a float, and NO is not false.
        front = yaml.load(block[2], yaml.BaseLoader) if block[1] == "---" else tomllib.loads(block[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        if not _STARTS_WITH_A_KEY.match(block[2]):
            return {}, text
        detail = str(error)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            detail = f"line {error.problem_mark.line + 2}: {error.problem}"
        raise Unreadable(
            f"has front matter that cannot be read ({detail}). Mend it; a value with a colon needs quotes."
        ) from error
    if isinstance(front, dict) or not block[2].strip():
        return front or {}, text[block.end() :]
    # Two horizontal rules with prose between them.
    return {}, text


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
