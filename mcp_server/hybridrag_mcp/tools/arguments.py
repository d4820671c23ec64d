"""The tools' arguments. Their schemas are flat, and they accept JSON in a string, which some clients send."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hybridrag.filters import Filter
from hybridrag.search.request import MAX_HITS, MAX_PHRASINGS


def _object(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value or "{}")
    except ValueError:
        raise ValueError('should be a JSON object, such as {"team": "search"}') from None


def _texts(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value.startswith("["):
        return [value] if value else []
    try:
        return json.loads(value)
    except ValueError:
        raise ValueError("should be one text, or a JSON list of texts") from None


Id = Annotated[str, Field(description="The document's id", min_length=1, coerce_numbers_to_str=True)]
Index = Annotated[str, Field(description="Which index; the first when absent")]
Query = Annotated[
    str, Field(description='Keywords, an identifier or a question. A "phrase in quotes" must occur')
]
Also = Annotated[
    list[str],
    Field(
        description="Other phrasings of the same need, searched together with it. They help greatly, so give "
        "two: one in the field's usual terms, and one sentence as a manual might state the answer",
        json_schema_extra={"maxItems": MAX_PHRASINGS},
    ),
    BeforeValidator(_texts),
]
K = Annotated[int, Field(description="How many documents to retrieve", ge=1, le=MAX_HITS)]
Source = Annotated[str, Field(description="The document's source; needed only when two sources share the id")]
Texts = Annotated[list[str], Field(max_length=100), BeforeValidator(_texts)]
Day = Annotated[str, Field(coerce_numbers_to_str=True)]
Values = Annotated[dict[str, Any], Field(max_length=100), BeforeValidator(_object)]
Metadata = Annotated[Values, Field(description='Values to filter by, such as {"team": "search"}')]


def filter_of(
    source: Annotated[Texts, Field(description="Only these sources")] = [],  # noqa: B006
    metadata: Annotated[
        Values,
        Field(
            description='Only documents with all of this metadata, such as {"team": "search"}. '
            "A list matches any of its values"
        ),
    ] = {},  # noqa: B006
    path: Annotated[
        str,
        Field(
            description="Only documents whose path starts with this, or the one with this id", max_length=1024
        ),
    ] = "",
    updated_after: Annotated[
        Day, Field(description="Only those changed on or after this day: 2026-03-01")
    ] = "",
    updated_before: Annotated[Day, Field(description="Only those last changed before this day")] = "",
    exclude_path: Annotated[Texts, Field(description="Leave out paths that start with one of these")] = [],  # noqa: B006
    exclude_metadata: Annotated[
        Values, Field(description="Leave out documents with any of this metadata")
    ] = {},  # noqa: B006
    outdated: Annotated[
        Literal["include", "only", "exclude"], Field(description="Archived, superseded and older pages")
    ] = "include",
) -> Filter:
    """The arguments that a tool has in the place of its parameter `where`."""
    return Filter(
        sources=source,
        metadata=metadata,
        path=path,
        updated_after=updated_after,
        updated_before=updated_before,
        exclude_path=exclude_path,
        exclude_metadata=exclude_metadata,
        outdated=outdated,
    )
