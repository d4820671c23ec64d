"""The vectors of a long record, which its `_source` gives wrongly.

k-NN keeps vectors out of the stored `_source`, and puts them back when that is read. To find a record's first
passage it looks back over 150 Lucene documents, and failing that starts at the segment's first. So a longer
record gets the vectors of other records. The indexed ones are right, and a script can read those.
"""

from opensearchpy import AsyncOpenSearch, RequestError
from pydantic_core import from_json

from hybridrag.index.stored import passages_of
from hybridrag.opensearch.replies import in_full
from hybridrag.values import Json

LONG_RECORD = 150
"""Passages."""

# Each as text, since a list of numbers would take five times the heap.
_VECTORS = {
    "init_script": "state.vectors = []",
    "map_script": """
        def vector = doc['passages.vector'];
        state.vectors.add(Arrays.deepToString(new Object[] {vector.size() == 0 ? null : vector.value}))""",
    "combine_script": "state.vectors",
    "reduce_script": "def all = []; for (some in states) { all.addAll(some ?: []); } return all;",
}


async def correct_vectors(opensearch: AsyncOpenSearch, entry: Json) -> None:
    """Of a record as a get has given it. A vector that cannot be read is left out, and so embedded again."""
    passages = [one for one in passages_of(entry.get("_source", {})) if isinstance(one, dict)]
    if len(passages) < LONG_RECORD or not any("vector" in passage for passage in passages):
        return
    for passage in passages:
        passage.pop("vector", None)
    vectors = await _indexed(opensearch, entry)
    if len(vectors) == len(passages):
        for passage, text in zip(passages, vectors, strict=True):
            if vector := from_json(text)[0]:
                passage["vector"] = vector


async def _indexed(opensearch: AsyncOpenSearch, entry: Json) -> list[str]:
    """Empty if a search does not see this version of the record."""
    this = [{"ids": {"values": [entry["_id"]]}}, {"term": {"_seq_no": entry["_seq_no"]}}]
    passages = {"nested": {"path": "passages"}, "aggs": {"vectors": {"scripted_metric": _VECTORS}}}
    body = {"size": 0, "query": {"bool": {"filter": this}}, "aggs": {"passages": passages}}
    try:
        reply = await opensearch.search(
            index=entry["_index"], body=body, search_pipeline="_none", request_cache=False
        )
    except RequestError:  # The cluster forbids inline scripts.
        return []
    return list(in_full(reply)["aggregations"]["passages"]["vectors"]["value"] or ())
