"""Hits and answers, as a terminal shows them."""

import re
import textwrap
from typing import Any

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
INDENT = "    "


def numbered(hits: list[dict[str, Any]]) -> list[str]:
    return [_hit(number, hit) for number, hit in enumerate(hits, 1)]


def _hit(number: int, hit: dict[str, Any]) -> str:
    where = _place(f"{hit['source']}: {hit['id']}", hit)
    parts = list(map(_passage, hit.get("passages", ()))) or [hit["passage"]]
    return f"[{number}] {hit['title'] or hit['id']} ({where})\n" + textwrap.indent("\n\n".join(parts), INDENT)


def _passage(passage: dict[str, Any]) -> str:
    """Its lines are kept, since they may be a table or code."""
    label = _place(passage["heading"], passage) if passage["heading"] or passage["page"] else None
    return f"§ {label}\n{passage['text']}" if label else str(passage["text"])


def _place(name: str, item: dict[str, Any]) -> str:
    return ", ".join(filter(None, [name, item["page"] and f"page {item['page']}", item["url"]]))


def show(text: str) -> None:
    """A document must not be able to drive the terminal."""
    print(CONTROL.sub("", text))
