"""A place in a list of documents, which is ordered by source and then by id."""

import base64
import json
from typing import NamedTuple, Self

from pydantic import TypeAdapter

from hybridrag.errors import InvalidInput
from hybridrag.opensearch.replies import SearchHit
from hybridrag.values import Json


class Cursor(NamedTuple):
    """The last document of a page, and how many all pages have."""

    source: str | None
    id: str | None
    total: int = 0

    @classmethod
    def read(cls, text: str) -> Self | None:
        try:
            return TypeAdapter(cls).validate_json(base64.urlsafe_b64decode(text)) if text else None
        except ValueError:
            raise InvalidInput(
                "This cursor did not come from a list. Pass a `next_cursor` as it is."
            ) from None


def cursor_after(hit: SearchHit, total: int) -> str:
    return base64.urlsafe_b64encode(json.dumps([*hit["sort"], total]).encode()).decode()


def in_order(after: Cursor | None) -> Json:
    """The part of a search that lists documents from this place on."""
    return {"sort": ["source", "id"]} | ({"search_after": [after.source, after.id]} if after else {})
