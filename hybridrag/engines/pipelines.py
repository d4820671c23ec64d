"""`Pipelines`: OpenSearch embeds, fuses and generates, so every client of it can."""

from opensearchpy import ConnectionError as NoConnection
from opensearchpy import NotFoundError, TransportError

from hybridrag import chat
from hybridrag.engines import Engine, same_embedder
from hybridrag.errors import ModelError
from hybridrag.layout import Embedder, Meta, rag_pipeline_name
from hybridrag.opensearch import Json, explain, status_of, whole
from hybridrag.passages import embedded_query
from hybridrag.pipelines import llm_model_id
from hybridrag.queries import HIT_FIELDS, filtered, keyword_candidates, vector_query
from hybridrag.records import Document
from hybridrag.spec import Retrieval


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
    lanes = 3  # On two cores, ML Commons has four threads for its models.

    async def records(self, documents: list[Document], embedder: Embedder) -> list[Json]:
        return [document.record() for document in documents]

    async def search(self, index: str, meta: Meta, text: str, k: int, filters: list[Json]) -> list[Json]:
        body = hybrid_search(meta, self.client.spec.retrieval, text, k, filters)
        try:
            reply = await self.client.opensearch.search(index=index, body=body)
        except NoConnection:
            raise
        except TransportError as error:
            raise ModelError(
                f"The hybrid query failed. {explain(error)}.", status=status_of(error)
            ) from error
        hits: list[Json] = whole(reply)["hits"]["hits"]
        if any(hit["_score"] < 0 for hit in hits):
            # Without its pipeline a hybrid query still answers 200, with nonsense.
            raise ModelError(f"The search pipeline of {index} does not fuse scores.")
        return hits

    async def complete(self, request: Json, timeout: float) -> Json:
        client = self.client
        name = rag_pipeline_name(client.config.alias(client.spec.index_names[0]))
        try:
            model_id = llm_model_id((await client.opensearch.search_pipeline.get(id=name))[name])
        except NotFoundError:
            model_id = None
        except TransportError as error:
            raise ModelError(f"{explain(error)}.") from error
        if not model_id:
            raise ModelError("The connector to the LLM is not set up. The stack's status has the cause.")
        endpoint = client.endpoint(client.llm)
        return await chat.through_connector(client.opensearch, model_id, endpoint, request, timeout)
