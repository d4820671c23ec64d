"""Hits and answers, as a terminal shows them."""

import re
import shutil
import textwrap
from typing import Any

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def numbered(hits: list[dict[str, Any]]) -> list[str]:
    return [_hit(number, hit) for number, hit in enumerate(hits, 1)]


def _hit(number: int, hit: dict[str, Any]) -> str:
    where = [f"{hit['source']}: {hit['id']}", hit["page"] and f"page {hit['page']}", hit["url"]]
    width = min(shutil.get_terminal_size().columns, 100)
    passage = textwrap.fill(
        " ".join(hit["passage"].split()), width, initial_indent="    ", subsequent_indent="    "
    )
    return f"[{number}] {hit['title'] or hit['id']} ({', '.join(filter(None, where))})\n{passage}"


def show(text: str) -> None:
    """A document must not be able to drive the terminal."""
    print(CONTROL.sub("", text))
