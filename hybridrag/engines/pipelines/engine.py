"""The engine `Pipelines`."""

from opensearchpy import ConnectionError as NoConnection
from opensearchpy import NotFoundError, TransportError

from hybridrag.engines.base import Engine, same_embedder
from hybridrag.engines.pipelines.connector import through_connector
from hybridrag.engines.pipelines.definitions import (
    hybrid_pipeline_name,
    ingest_pipeline_name,
    llm_model_id,
    rag_pipeline_name,
)
from hybridrag.engines.pipelines.ml_commons import LOADED, MlCommons
from hybridrag.errors import ModelError
from hybridrag.index.layout import Embedder, Meta
from hybridrag.opensearch.replies import explain, http_status, in_full
from hybridrag.passages.embedded import embedded_query
from hybridrag.records import Document
from hybridrag.search.queries import HIT_FIELDS, filtered, keyword_candidates, vector_query
from hybridrag.spec import Retrieval
from hybridrag.values import Json


def hybrid_search(meta: Meta, retrieval: Retrieval, text: str, k: int, filters: list[Json]) -> Json:
    """The index's default search pipeline supplies the model and fuses the scores."""
    candidates = max(k, retrieval.candidates)
    embedded = embedded_query(meta.embedder.query_prefix, text, meta.embedder.passage_words)
    neural = {"query_text": embedded, "k": candidates}
    halves = [
        filtered(keyword_candidates(text, meta.languages, retrieval.fusion), [same_embedder(meta), *filters]),
        filtered(vector_query("neural", neural, filters), [same_embedder(meta)]),
    ]
    return {"size": k, "query": {"hybrid": {"pagination_depth": candidates, "queries": halves}}} | HIT_FIELDS


class Pipelines(Engine):
    """Sends OpenSearch plain text, and leaves the models to its pipelines."""

    lanes = 3  # On two cores, ML Commons has four threads for its models.

    @staticmethod
    def index_settings(index: str) -> dict[str, str]:
        return {
            "index.default_pipeline": ingest_pipeline_name(index),
            "index.search.default_pipeline": hybrid_pipeline_name(index),
        }

    async def records(self, documents: list[Document], embedder: Embedder) -> list[Json]:
        return [document.record() for document in documents]

    async def search(self, index: str, meta: Meta, text: str, k: int, filters: list[Json]) -> list[Json]:
        body = hybrid_search(meta, self.config.spec.retrieval, text, k, filters)
        try:
            reply = await self.opensearch.search(index=index, body=body)
        except NoConnection:
            raise
        except TransportError as error:
            raise ModelError(
                f"The hybrid query failed. {explain(error)}.", status=http_status(error)
            ) from error
        hits: list[Json] = in_full(reply)["hits"]["hits"]
        if any(hit["_score"] < 0 for hit in hits):
            # Without its pipeline a hybrid query still answers 200, with nonsense.
            raise ModelError(f"The search pipeline of {index} does not fuse scores.")
        return hits

    async def complete(self, request: Json, timeout: float) -> Json:
        name = rag_pipeline_name(self.config.alias(self.config.spec.index_names[0]))
        try:
            model_id = llm_model_id((await self.opensearch.search_pipeline.get(id=name))[name])
        except NotFoundError:
            model_id = None
        except TransportError as error:
            raise ModelError(f"{explain(error)}.") from error
        if not model_id:
            raise ModelError("The connector to the LLM is not set up. The stack's status has the cause.")
        endpoint = self.servers.endpoint(self.llm)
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
