"""How close is close, for one model and one index.

Cosines differ by model, and a larger index holds a nearer passage by chance alone. So the bar is set between
two levels that are measured with fixed texts: how near an index comes to questions that it was not written
for, and how near a question comes to its answer.
"""

import math
import time
from statistics import median

from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.index.vectors import Embeds, Vector
from hybridrag.search.queries import best_passage, nearest, ranking_of
from hybridrag.search.retrieval import QUERY_TIMEOUT, embed_queries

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
SHARE = 0.35
"""How far the bar stands from chance towards a true answer."""
CHANCE_SECONDS = 300


def _score(one: Vector, other: Vector) -> float:
    """The cosine, on OpenSearch's scale of 0 to 1."""
    product = sum(a * b for a, b in zip(one, other, strict=True))
    return (1 + product / (math.hypot(*one) * math.hypot(*other))) / 2


class Yardstick:
    """Measures one index when it is first asked, and follows it as it grows or is replaced."""

    def __init__(self, index: IndexReader) -> None:
        self.index = index
        self._models: dict[str, tuple[list[Vector], float]] = {}
        self._bars: dict[str, tuple[float, float]] = {}

    async def bar(self, meta: Meta, engine: Embeds) -> float:
        """The least score of a passage that is close to its query."""
        key = meta.embedder.model_dump_json()
        bar, expires = self._bars.get(key, (0, 0))
        if time.time() > expires:
            if key not in self._models:
                self._models[key] = await self._measure_model(meta, engine)
            questions, answered = self._models[key]
            chance = await self._chance(questions)
            bar = chance + SHARE * (answered - chance)
            self._bars[key] = bar, time.time() + CHANCE_SECONDS
        return bar

    async def _measure_model(self, meta: Meta, engine: Embeds) -> tuple[list[Vector], float]:
        name, embedder = self.index.index_name, meta.embedder
        questions = await embed_queries(name, engine, meta, list(PAIRS))
        texts = [embedder.passage_prefix + answer for answer in PAIRS.values()]
        answers = await engine.embed(name, embedder, texts, QUERY_TIMEOUT)
        return questions, median(map(_score, questions, answers))

    async def _chance(self, questions: list[Vector]) -> float:
        searches = [
            line
            for vector in questions
            for line in ({}, {"size": 1, "_source": False, "query": best_passage(nearest(vector, 10, []))})
        ]
        replies = await self.index.opensearch.msearch(index=self.index.name, body=searches)
        return median(max(ranking_of(reply).values(), default=0) for reply in replies["responses"])
