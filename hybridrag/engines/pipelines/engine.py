"""The engine `Pipelines`."""

import asyncio
import math
import time
from contextlib import suppress
from functools import cached_property, partial

from opensearchpy import ConnectionError as NoConnection
from opensearchpy import ConnectionTimeout, NotFoundError, TransportError

from hybridrag.engines.base import Engine
from hybridrag.engines.pipelines.connector import through_connector
from hybridrag.engines.pipelines.definitions import (
    embedding_model_id,
    fusion_pipeline,
    hybrid_pipeline_name,
    ingest_pipeline_name,
    llm_model_id,
    rag_pipeline_name,
)
from hybridrag.engines.pipelines.ml_commons import LOADED, MlCommons
from hybridrag.errors import ModelError
from hybridrag.failures import Failure, classify, message_for
from hybridrag.index.layout import SAME_MODEL, SIGNATURE_TEXT, Embedder, Meta, cosine
from hybridrag.index.reader import in_batches
from hybridrag.index.vectors import PASSAGE_TIMEOUT, TEXTS_PER_CALL, Vector
from hybridrag.models.endpoints import Endpoint
from hybridrag.opensearch.replies import explain, failure_of, http_status, in_full
from hybridrag.search.calibration import PAIRS
from hybridrag.search.queries import KEYS, Ranking, halves, ranking_of
from hybridrag.search.query import Query
from hybridrag.values import Json

MODEL_ID_SECONDS = 15
CALLS_AT_ONCE = 5
CHECK_TIMEOUT = 3
LONG_TEXT = " ".join(f"{question} {answer}" for question, answer in PAIRS.items())
"""Its subject keeps changing, so its vector shows how much of it a model reads."""


class Pipelines(Engine):
    """Leaves the models to ML Commons, and the fusion of scores to the index's search pipeline.

    Only passages go to the stack's own server, which is faster, and only while that has the same model.
    """

    concurrency = 3  # On two cores, ML Commons has four threads for its models.

    @cached_property
    def _model_ids(self) -> dict[str, tuple[str, float]]:
        """Caches model ids by `Embedder.weights`, each with the time at which it expires."""
        return {}

    @cached_property
    def _alike(self) -> set[str]:
        """The weights of the archives that give the same vectors as the stack's own server."""
        return set()

    @cached_property
    def _turns(self) -> asyncio.Semaphore:
        """A writer that counts on many pods must not turn all its batches on ML Commons at once."""
        return asyncio.Semaphore(self.concurrency)

    @staticmethod
    def index_settings(index: str) -> dict[str, str]:
        return {
            "index.default_pipeline": ingest_pipeline_name(index),
            "index.search.default_pipeline": hybrid_pipeline_name(index),
        }

    async def embed(self, index: str, embedder: Embedder, texts: list[str], timeout: float) -> list[Vector]:
        """ML Commons runs one call's texts in turn, on one core. So these are shared among several calls."""
        calls = in_batches(texts, len(texts) if embedder.url else math.ceil(len(texts) / CALLS_AT_ONCE))
        batches = await asyncio.gather(*(self._predict(index, embedder, some, timeout) for some in calls))
        return [vector for batch in batches for vector in batch]

    async def _predict(
        self, index: str, embedder: Embedder, texts: list[str], timeout: float
    ) -> list[Vector]:
        ml = MlCommons(self.opensearch, self.config.prefix)
        model_id, expires = self._model_ids.get(embedder.weights, ("", 0))
        is_remembered = time.time() < expires
        try:
            if not is_remembered:
                model_id = await self._model_id(index)
                self._model_ids[embedder.weights] = model_id, time.time() + MODEL_ID_SECONDS
            return await ml.embed_all(model_id, texts, timeout)
        except TransportError as error:
            if isinstance(error, NoConnection) and not isinstance(error, ConnectionTimeout):
                raise
            # The node's own breaker is no failure of the model, and would refuse a keyword search too.
            if "Data too large" in str(failure_of(error)):
                raise
            self._model_ids.pop(embedder.weights, None)
            if is_remembered and http_status(error) in (400, 404):  # A repair may have replaced the model.
                return await self._predict(index, embedder, texts, timeout)
            # Here a 400 means that the model is not loaded, not that the text is at fault.
            status = 429 if classify(error) is Failure.OVERLOADED else None
            raise ModelError(f"The embedding model failed. {message_for(error)}", status=status) from error

    async def embed_passages(self, index: str, meta: Meta, texts: list[str]) -> list[Vector]:
        if model := meta.embedder.served_as:
            self.detour = await self._verdicts.problem(index, partial(self._why_not_own, index, model, meta))
            if not self.detour:
                try:
                    return await self.servers.own.embed(model, texts, PASSAGE_TIMEOUT, background=True)
                except ModelError:
                    self._verdicts.forget(index)  # The retry goes to another pod, or to ML Commons.
                    raise
        vectors: list[Vector] = []
        for some in in_batches(texts, TEXTS_PER_CALL):
            async with self._turns:
                vectors += await self._predict(index, meta.embedder, some, PASSAGE_TIMEOUT)
        return vectors

    async def _why_not_own(self, index: str, model: str, meta: Meta) -> str | None:
        """An archive may be a near copy of the model that it is named after, so it is compared in full."""
        try:
            [vector] = await self.servers.own.embed(model, [SIGNATURE_TEXT], CHECK_TIMEOUT)
            is_same = meta.was_built_with(vector)
            if is_same and meta.embedder.archive and meta.embedder.weights not in self._alike:
                [ours] = await self.servers.own.embed(model, [LONG_TEXT], CHECK_TIMEOUT)
                [theirs] = await self.embed(index, meta.embedder, [LONG_TEXT], PASSAGE_TIMEOUT)
                if is_same := cosine(ours, theirs) >= SAME_MODEL:
                    self._alike.add(meta.embedder.weights)
        except ModelError as error:
            return str(error)
        return None if is_same else f"The index's model is not {model}."

    async def _model_id(self, index: str) -> str:
        """The operator keeps the index's search pipeline pointed at its live model."""
        name = hybrid_pipeline_name(index)
        with suppress(NotFoundError):
            if model_id := embedding_model_id((await self.opensearch.search_pipeline.get(id=name))[name]):
                return model_id
        raise ModelError(f"The search pipeline {name} names no model. The stack's status has the cause.")

    async def rank(
        self, index: str, meta: Meta, query: Query, k: int, filters: list[Json], keys: Json = KEYS
    ) -> Ranking:
        retrieval = query.fusion(self.config.spec.retrieval)
        candidates = max(k, retrieval.candidates)
        parts = halves(meta, retrieval.fusion, query, candidates, filters)
        body = {"size": k, "query": {"hybrid": {"pagination_depth": candidates, "queries": parts}}} | keys
        if query.keywords_lead:  # The index's own pipeline has the spec's weights.
            body["search_pipeline"] = fusion_pipeline(retrieval)
        try:
            reply = await self.opensearch.search(index=index, body=body)
            ranking = ranking_of(in_full(reply))
        except TransportError as error:
            # A ModelError has the caller search again, by keyword.
            if isinstance(error, NoConnection) or classify(error) is Failure.OVERLOADED:
                raise
            raise ModelError(
                f"The hybrid query failed. {explain(error)}.", status=http_status(error)
            ) from error
        # Without its pipeline a hybrid query still answers 200. Markers with negative scores are then
        # among the hits, under the ids of real ones, so the ranking may not show them.
        if any(hit["_score"] < 0 for hit in reply["hits"]["hits"]):
            raise ModelError(f"The search pipeline of {index} does not fuse scores.")
        return ranking

    async def complete(self, endpoint: Endpoint, request: Json, timeout: float) -> Json:
        name = rag_pipeline_name(self.config.alias(self.config.spec.index_names[0]))
        try:
            model_id = llm_model_id((await self.opensearch.search_pipeline.get(id=name))[name])
        except NotFoundError:
            model_id = None
        except TransportError as error:
            raise ModelError(f"{explain(error)}.") from error
        if not model_id:
            raise ModelError("The connector to the LLM is not set up. The stack's status has the cause.")
        return await through_connector(self.opensearch, model_id, endpoint, request, timeout)

    async def embedder_problem(self, embedder: Embedder) -> str | None:
        ml = MlCommons(self.opensearch, self.config.prefix)
        try:
            states = [model.state for model in (await ml.inventory()).of(ml.group_of(embedder))]
        except NotFoundError:
            states = []
        if any(state in LOADED for state in states):
            return None
        return f"It is {states[-1] if states else 'not registered'}. The stack's status shows the repair."
