"""The readers for an index of format 1. What they give is stored, so any change to it embeds files again."""

from collections.abc import Iterator
from typing import Any

from hybridrag.readers.formats import plain_name
from hybridrag.readers.model import Item, Parsed


def single_document(
    path: str, title: str | None, body: str, metadata: dict[str, Any] | None = None
) -> Iterator[Item]:
    if body.strip():
        yield Parsed(path, title or plain_name(path).stem, body, metadata=metadata or {})
