"""The documents that are stored without some of their vectors, and how soon they will have them."""

import time
from contextlib import suppress
from typing import Self

from opensearchpy import TransportError

from hybridrag.caveats import Backlog
from hybridrag.errors import Unavailable
from hybridrag.index.layout import STATE_INDEX
from hybridrag.index.reader import IndexReader
from hybridrag.opensearch.replies import SearchReply
from hybridrag.records import Filter
from hybridrag.spec import Model
from hybridrag.values import Json

HAS_VECTOR: Json = {"exists": {"field": "passages.vector"}}
_IS_REFUSED: Json = {"exists": {"field": "passages.refused"}}
_WAITS: Json = {"bool": {"must_not": [HAS_VECTOR, _IS_REFUSED]}}


def _any_passage(query: Json) -> Json:
    return {"nested": {"path": "passages", "score_mode": "none", "query": query}}


EMBEDDED, WAITING, REFUSED = map(_any_passage, (HAS_VECTOR, _WAITS, _IS_REFUSED))
"""Match a record with a passage that has a vector, has yet to be embedded, or could not be."""
UNEMBEDDED: Json = {"bool": {"should": [WAITING, REFUSED]}}
FRESH_SECONDS = 15
SAMPLE = 5000


class Forecast(Model):
    """What is said of an index's backlog by whoever is embedding it. It is kept in the state index."""

    time: float
    seconds: float
    """Until the whole backlog is embedded."""
    is_by_job: bool

    @classmethod
    async def read(cls, index: IndexReader) -> Self | None:
        """None unless someone is making progress now."""
        state, key = await _place(index)
        with suppress(Unavailable, TransportError):
            async for _, record in state.records([key], ["forecast"]):
                forecast = cls.model_validate(record["forecast"], extra="ignore")
                return forecast if time.time() < forecast.time + FRESH_SECONDS else None
        return None

    async def save(self, index: IndexReader) -> None:
        state, key = await _place(index)
        body = {"kind": "forecast", "forecast": self.dump()}
        await index.opensearch.index(index=state.name, id=key, body=body, require_alias=True)


async def _place(index: IndexReader) -> tuple[IndexReader, str]:
    await index.meta()
    prefix = index.index_name.rsplit(".", 2)[0]
    return IndexReader(index.opensearch, f"{prefix}.{STATE_INDEX}"), f"forecast/{index.index_name}"


def _waiting(index: IndexReader, where: Filter | None = None) -> Json:
    return {"bool": {"filter": [*index.filters(where), WAITING]}}


async def backlog_of(index: IndexReader, where: Filter | None = None) -> Backlog:
    """OpenSearch keeps the count until the index changes, so asking at every search costs little."""
    found = await index.query({"size": 0, "track_total_hits": True, "query": _waiting(index, where)})
    return await with_forecast(index, _total(found))


async def with_forecast(index: IndexReader, documents: int) -> Backlog:
    forecast = await Forecast.read(index) if documents else None
    return Backlog(documents, forecast.seconds if forecast else None)


async def passages_to_embed(index: IndexReader) -> float:
    """Of a large backlog, a sample is counted."""
    count = {"nested": {"path": "passages"}, "aggs": {"waiting": {"filter": _WAITS}}}
    body = {"size": 0, "track_total_hits": True, "query": _waiting(index)}
    sample = await index.query(body | {"terminate_after": SAMPLE, "aggs": {"passages": count}})
    share = _total(await index.query(body)) / max(_total(sample), 1)
    return float(sample["aggregations"]["passages"]["waiting"]["doc_count"] * share)


def _total(reply: SearchReply) -> int:
    return int(reply["hits"]["total"]["value"])
