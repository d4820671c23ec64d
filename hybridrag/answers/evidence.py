"""The passages that a prompt may quote, and how they are widened."""

import asyncio
from functools import reduce
from itertools import zip_longest

from hybridrag.api.collection import Collection
from hybridrag.records import Filter, Hit
from hybridrag.search.request import MAX_HITS

SHORTEST_OVERLAP = 4


def _joined(left: str, right: str) -> str:
    """Neighbouring passages, with the text that they share written once."""
    for length in range(min(len(left), len(right)), SHORTEST_OVERLAP - 1, -1):
        if left.endswith(right[:length]):
            return left + right[length:]
    return f"{left}\n{right}"


class Evidence:
    """One excerpt for each document found, as a hit whose passage may have grown."""

    def __init__(self, collection: Collection, question: str, k: int, where: Filter | None) -> None:
        self.collection, self.question, self.k, self.where = collection, question, k, where
        self.hits: list[Hit] = []
        self.excerpts: list[Hit] = []
        """Those to keep when the prompt cannot hold all come first."""
        self.warning: str | None = None
        self.is_weak = False
        self._reach = 0
        self._read: set[tuple[str, str]] = set()

    async def gather(self) -> None:
        self.hits = self.excerpts = await self._search(self.k)

    def mark_read(self, excerpts: list[Hit]) -> None:
        self._read |= {(excerpt.key, excerpt.passage) for excerpt in excerpts}

    def is_new(self, excerpt: Hit) -> bool:
        return (excerpt.key, excerpt.passage) not in self._read

    def ranked(self, excerpts: list[Hit]) -> list[Hit]:
        keys = [hit.key for hit in self.hits]
        return sorted(excerpts, key=lambda excerpt: keys.index(excerpt.key))

    async def widen(self, cited: list[Hit]) -> None:
        """Adds k further documents, and a passage on each side of the first k."""
        self._reach += 1
        known = {hit.key for hit in self.hits}
        found = await self._search(min(len(known) + self.k, MAX_HITS))
        self.hits = self.hits + [hit for hit in found if hit.key not in known]
        longer = await asyncio.gather(*map(self._with_neighbours, self.hits[: self.k]))
        in_turn = [hit for pair in zip_longest(longer, self.hits[self.k :]) for hit in pair if hit]
        useful = {hit.key for hit in cited}
        self.excerpts = sorted(in_turn, key=lambda hit: (hit.key not in useful, not self.is_new(hit)))

    async def _search(self, k: int) -> list[Hit]:
        results = await self.collection.search(self.question, k, self.where)
        self.warning = self.warning or results.warning
        self.is_weak = results.weak
        # A citation keeps only the passage that is quoted, which has the link to its section.
        return [
            hit.model_copy(update={"passages": [p for p in hit.passages if hit.passage in p.text]})
            for hit in results.hits
        ]

    async def _with_neighbours(self, hit: Hit) -> Hit:
        passages = await self.collection.around(hit, self._reach)
        return hit.model_copy(update={"passage": reduce(_joined, passages)})
