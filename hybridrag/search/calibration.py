"""Measures how close a passage is to a query, for one model and one index.

Cosines differ by model and by the kind of query, and a larger index holds a nearer passage by chance alone.
So a passage's cosine is compared with those of fixed texts, on a scale from chance (0) to a true answer (1).
"""

import asyncio
import operator
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from statistics import median

from hybridrag.index.layout import Embedder, Meta
from hybridrag.index.reader import IndexReader
from hybridrag.index.vectors import Embeds, Vector
from hybridrag.search.interpretation import QUERY_TIMEOUT, embed_queries, mean_of, unit
from hybridrag.search.keywords import best_passage
from hybridrag.search.queries import nearest

# Their subjects are far apart, so that an index which covers a few of them does not move the median.
PAIRS = {
    "How long should sourdough rise before baking?": "Let the sourdough rise for four hours, then bake it.",
    "When is a football player offside?": "A player is offside when nearer the goal than the last defender.",
    "Why do some comets have two tails?": "A comet has one tail of dust and another of ionised gas.",
    "Which strings does a cello have?": "The four strings of a cello are tuned to C, G, D and A.",
    "What is the notice period for ending a lease?": "Tenants must give two months' notice to end a lease.",
    "How do I fix a slipping bicycle chain?": "A chain that slips is usually worn and must be replaced.",
    "Who built the temples at Angkor?": "The Khmer kings built the Angkor temples in the twelfth century.",
    "When should roses be pruned?": "Prune roses in late winter, before the buds open.",
    "What causes a lava lamp to flow?": "Heated wax in the lamp expands and rises, then cools and sinks.",
    "How does a knight move in chess?": "The knight moves two squares one way and one square sideways.",
    "Do I need a visa for a holiday in Peru?": "Most tourists may stay in Peru for 90 days without a visa.",
}
CHANCE_SECONDS = 300


def _product(one: Vector, other: Vector) -> float:
    return float(sum(map(operator.mul, one, other)))


def _score(one: Vector, other: Vector) -> float:
    """The cosine, on OpenSearch's scale of 0 to 1."""
    return (1 + _product(unit(one), unit(other))) / 2


Closeness = Callable[[Vector, float], Awaitable[float]]
"""Takes a query's vector and a passage's score. Gives 0 for a chance match, and 1 for a true answer."""


@dataclass
class _Levels:
    questions: list[Vector]
    answers: Vector
    """The mean of the answers' vectors. One product with it gives a query's mean cosine with them."""
    answered: float
    """The score of a question with its answer."""
    unrelated: float
    """The score of a question with another's answer."""
    chance: float = 0
    """The score of a question with its nearest passage in the index."""
    expires: float = 0


class Calibration:
    """Scores the fixed texts against one index at first use, and again as it grows or is replaced."""

    def __init__(self, index: IndexReader) -> None:
        self.index = index
        self._levels: dict[Embedder, _Levels] = {}
        self._measuring = asyncio.Lock()

    async def closeness(self, meta: Meta, engine: Embeds, query: Vector, score: float) -> float:
        """Places a passage's score on the scale. Gives 1 if the model cannot tell an answer from chance."""
        async with self._measuring:
            if meta.embedder not in self._levels:
                self._levels[meta.embedder] = await self._measure_model(meta, engine)
            levels = self._levels[meta.embedder]
            if time.time() > levels.expires:
                levels.chance = await self._chance(levels.questions)
                levels.expires = time.time() + CHANCE_SECONDS
        if levels.answered <= max(levels.chance, levels.unrelated):
            return 1
        for_this_index = (score - levels.chance) / (levels.answered - levels.chance)
        elsewhere = (1 + _product(unit(query), levels.answers)) / 2
        for_this_query = (score - elsewhere) / (levels.answered - levels.unrelated)
        return (2 * for_this_index + for_this_query) / 3

    async def _measure_model(self, meta: Meta, engine: Embeds) -> _Levels:
        name, embedder = self.index.index_name, meta.embedder
        questions = await embed_queries(name, engine, meta, list(PAIRS))
        texts = [embedder.before_passage + answer for answer in PAIRS.values()]
        answers = await engine.embed(name, embedder, texts, QUERY_TIMEOUT)
        every_pair = (_score(question, answer) for question in questions for answer in answers)
        return _Levels(
            questions, mean_of(answers), median(map(_score, questions, answers)), median(every_pair)
        )

    async def _chance(self, questions: list[Vector]) -> float:
        searches = [best_passage(nearest(vector, 50, [])) for vector in questions]
        replies = await self.index.queries([{"size": 1, "_source": False, "query": one} for one in searches])
        return median(max((hit["_score"] for hit in reply["hits"]["hits"]), default=0) for reply in replies)
