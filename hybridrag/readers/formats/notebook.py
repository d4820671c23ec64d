"""Jupyter notebooks: their text, their code, and the start of what the code printed."""

import json
from collections.abc import Iterator
from typing import Any

from hybridrag.readers.formats import Input, single_document
from hybridrag.readers.formats.html import html_as_markdown
from hybridrag.readers.formats.markdown import title_of
from hybridrag.readers.formats.markdown.noise import without_noise
from hybridrag.readers.formats.markup import fenced
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item, Unreadable

OUTPUT_LINES = 30


def read_notebook(file: Input) -> Iterator[Item]:
    if not (text := text_of(file, "utf-8")):
        return iter(())
    try:
        notebook = json.loads(text)
        language = notebook.get("metadata", {}).get("language_info", {}).get("name", "")
        body = "\n\n".join(
            filter(None, (block for cell in notebook["cells"] for block in _blocks(cell, language)))
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreadable(
            "is damaged, or is not a notebook of version 4. Save it again in Jupyter."
        ) from error
    return single_document(file.path, title_of(file.path, body), body)


def _blocks(cell: dict[str, Any], language: str) -> Iterator[str]:
    source = _joined(cell["source"])
    if cell["cell_type"] == "markdown":
        yield without_noise(source)
    elif cell["cell_type"] == "code" and source:
        yield fenced(source, language)
    for output in cell.get("outputs", ()):
        data = output.get("data", {})
        if "text/markdown" in data:
            yield _start(without_noise(_joined(data["text/markdown"])))
        elif "text/html" in data:
            yield _start(html_as_markdown(_joined(data["text/html"])))
        # Beside a picture or a widget, the text only names the object.
        elif data.keys() <= {"text/plain", "text/latex"} and output.get("name") != "stderr":
            printed = _joined(output.get("text") or data.get("text/plain", ""))
            yield printed and fenced(_start(printed))


def _joined(lines: str | list[str]) -> str:
    return "\n".join(map(str.rstrip, "".join(lines).splitlines())).strip("\n")


def _start(output: str) -> str:
    lines = output.split("\n")
    kept = "\n".join(line[:1000] for line in lines[:OUTPUT_LINES])
    return kept if kept == output else f"{kept}\n…"
