"""Hits and answers, as a terminal shows them."""

import re
import textwrap
from typing import Any

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
INDENT = "    "


def numbered(hits: list[dict[str, Any]]) -> list[str]:
    return [_hit(number, hit) for number, hit in enumerate(hits, 1)]


def cited(answer: dict[str, Any]) -> list[str]:
    """Each citation with its quote, unless the answer is made of those quotes."""

    def shown(hit: dict[str, Any]) -> dict[str, Any]:
        text = "" if answer.get("quoted") else hit.get("quote") or hit["passage"]
        return hit | {"passage": text, "passages": [p | {"text": text} for p in hit.get("passages", [])[:1]]}

    return [source.rstrip() for source in numbered(list(map(shown, answer["citations"])))]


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
