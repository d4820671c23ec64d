"""What a search asks for."""

from dataclasses import dataclass

from hybridrag.errors import InvalidInput
from hybridrag.records import Filter

MAX_HITS = 100
MAX_QUERY_CHARACTERS = 30_000


@dataclass(frozen=True)
class SearchRequest:
    """A query within the limits. Making one that is not raises InvalidInput."""

    query: str
    k: int
    where: Filter | None = None

    def __post_init__(self) -> None:
        if not self.query.strip():
            raise InvalidInput("The query is empty.")
        if len(self.query) > MAX_QUERY_CHARACTERS:
            raise InvalidInput(
                f"The query has {len(self.query):,} characters; the limit is {MAX_QUERY_CHARACTERS:,}."
            )
        if not 1 <= self.k <= MAX_HITS:
            raise InvalidInput(f"k must be between 1 and {MAX_HITS}.")
