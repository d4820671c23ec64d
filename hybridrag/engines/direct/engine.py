"""The engine `Direct`."""

from itertools import islice

from opensearchpy import TransportError

from hybridrag.engines.base import Engine, same_embedder
from hybridrag.engines.direct.fusion import fuse
from hybridrag.errors import ModelError
from hybridrag.index.layout import Embedder, Meta
from hybridrag.models import chat
from hybridrag.opensearch.replies import in_full
from hybridrag.passages.embedded import embedded_query, embedded_text
from hybridrag.passages.windows import split
from hybridrag.records import Document
from hybridrag.search.queries import HIT_FIELDS, filtered, keyword_candidates, vector_query
from hybridrag.values import Json

TEXTS_PER_CALL = 8
"""Few, because a query waits behind the call that the server is working on."""
QUERY_TIMEOUT = 15
PASSAGE_TIMEOUT = 120


class Direct(Engine):
    """Calls the model servers itself, and sends OpenSearch finished vectors."""

    lanes = 2

    async def records(self, documents: list[Document], embedder: Embedder) -> list[Json]:
        records, pending = [], []
        for document in documents:
            passages: list[Json] = [
                {"text": text} | ({"page": page} if page else {})
                for text, page in split(document.body, embedder.passage_words)
            ]
            records.append(document.record() | {"embedder": embedder.id, "passages": passages})
            pending += [
                (p, embedded_text(embedder.passage_prefix, document.title, p["text"])) for p in passages
            ]
        endpoint = self.servers.endpoint(embedder)
        for start in range(0, len(pending), TEXTS_PER_CALL):
            batch = pending[start : start + TEXTS_PER_CALL]
            vectors = await endpoint.embed([text for _, text in batch], PASSAGE_TIMEOUT)
            for (passage, _), vector in zip(batch, vectors, strict=True):
                passage["vector"] = vector
        return records

    async def search(self, index: str, meta: Meta, text: str, k: int, filters: list[Json]) -> list[Json]:
        opensearch, retrieval = self.opensearch, self.config.spec.retrieval
        endpoint = self.servers.endpoint(meta.embedder)
        [vector] = await endpoint.embed(
            [embedded_query(meta.embedder.query_prefix, text, meta.embedder.passage_words)], QUERY_TIMEOUT
        )
        if len(vector) != meta.dimension:
            raise ModelError(
                f"{endpoint} now gives {len(vector)} dimensions; the index has {meta.dimension}."
            )

        def halves(size: int, filters: list[Json], passages: bool) -> list[Json]:
            keyword = keyword_candidates(text, meta.languages, retrieval.fusion, passages=passages)
            nearest = vector_query("knn", {"vector": vector, "k": size}, filters, passages=passages)
            return [
                filtered(keyword, [same_embedder(meta), *filters]),
                filtered(nearest, [same_embedder(meta)]),
            ]

        candidates = max(k, retrieval.candidates)
        searches = [
            line
            for half in halves(candidates, filters, passages=False)
            for line in ({}, {"size": candidates, "_source": False, "query": half})
        ]
        keyword, nearest = map(_ranking, (await opensearch.msearch(index=index, body=searches))["responses"])
        scores = dict(islice(fuse(keyword, nearest, retrieval).items(), k))
        if not scores:
            return []
        # Passages are looked up for the k winners only, not for every candidate.
        query = {"bool": {"should": halves(k, [{"ids": {"values": list(scores)}}], passages=True)}}
        found = in_full(await opensearch.search(index=index, body={"size": k, "query": query} | HIT_FIELDS))
        hits = {hit["_id"]: hit for hit in found["hits"]["hits"]}
        return [hits[key] | {"_score": score} for key, score in scores.items() if key in hits]

    async def complete(self, request: Json, timeout: float) -> Json:
        endpoint = self.servers.endpoint(self.llm)
        defaults = await chat.request_defaults(self.llm, self.config.spec.answers.max_tokens, endpoint)
        return await endpoint.chat(defaults | request, timeout)

    async def embedder_problem(self, embedder: Embedder) -> str | None:
        return await self.servers.endpoint(embedder).problem()


def _ranking(response: Json) -> dict[str, float]:
    if "error" in response:
        raise TransportError(response["status"], response["error"]["type"], response)
    return {hit["_id"]: hit["_score"] for hit in in_full(response)["hits"]["hits"]}
