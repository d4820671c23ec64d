"""What a search asks for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter

MAX_HITS = 100
MAX_QUERY_CHARACTERS = 30_000
DEFAULT_BUDGET = 6000
MAX_BUDGET = 50_000
WEAK_BUDGET = 1000
"""When nothing is close, a few passages are enough to show what was found instead."""
MAX_PHRASINGS = 4
PASSAGES_COMPARED = 3
"""This many of a hit's passages are read whatever the budget, to choose its best and to judge it."""


@dataclass(frozen=True)
class SearchRequest:
    """The arguments of one search. Creating it raises InvalidInput if one is out of bounds."""

    query: str
    k: int
    where: Filter | None = None
    max_characters: int = DEFAULT_BUDGET
    """The budget that the passages of all hits share."""
    also: Sequence[str] = ()
    """Other phrasings of the same need."""

    def __post_init__(self) -> None:
        if not self.query.strip():
            raise InvalidInput("The query is empty.")
        if isinstance(self.also, str) or len(self.also) > MAX_PHRASINGS:
            raise InvalidInput(f"also must be a list of at most {MAX_PHRASINGS} phrasings.")
        if len(text := "".join([self.query, *self.also])) > MAX_QUERY_CHARACTERS:
            raise InvalidInput(
                f"The query has {len(text):,} characters; the limit is {MAX_QUERY_CHARACTERS:,}."
            )
        if re.search("[\ud800-\udfff]", text):
            raise InvalidInput("The query is not valid Unicode. Send it as UTF-8.")
        if not 1 <= self.k <= MAX_HITS:
            raise InvalidInput(f"k must be between 1 and {MAX_HITS}.")
        if not 0 <= self.max_characters <= MAX_BUDGET:
            raise InvalidInput(f"max_characters must be between 0 and {MAX_BUDGET:,}.")

    @property
    def passages_wanted(self) -> int:
        """How many passages could fill the budget from one document. OpenSearch gives at most 100."""
        return min(max(1 + self.max_characters // 250, PASSAGES_COMPARED), 100)
