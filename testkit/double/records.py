"""Writing, reading and searching records. A write is searchable at once."""

import asyncio
import json

from hybridrag.passages.windows import split
from hybridrag.records import Document
from testkit.double import queries
from testkit.double.routing import Refusal, Request, illegal, route
from testkit.double.state import Index

SHARDS = {"total": 1, "successful": 1, "skipped": 0, "failed": 0}
BLOCKS = {"write": (403, "index write (api)"), "read_only_allow_delete": (429, "flood-stage watermark")}
SECONDS_PER_DOCUMENT = 0.05


def _option(processors, kind):
    return next((processor[kind] for processor in processors or () if kind in processor), {})


def _project(source, includes):
    return {name: value for name, value in source.items() if name in {i.split(".")[0] for i in includes}}


def find(records, body):
    """A search's reply."""
    query = body.get("query", {"match_all": {}})
    scores = {id: queries.score(query, id, source) for id, source in records.items()}
    matches = {id: records[id] for id, score in scores.items() if score is not None}
    hits = []
    for id in sorted(matches, key=scores.get, reverse=True)[: body.get("size", 10)]:
        source, wanted = matches[id], body.get("_source")
        hit = {"_id": id, "_score": float(scores[id])}
        hit["_source"] = _project(source, wanted["includes"]) if isinstance(wanted, dict) else source
        hit["fields"] = {name: [source[name]] for name in body.get("docvalue_fields", ()) if name in source}
        if passages := source.get("passages"):
            first = {
                "_nested": {"offset": 0},
                "_score": 1.0,
                "fields": {"passages.text": [passages[0]["text"]]},
            }
            hit["inner_hits"] = {"vector": {"hits": {"hits": [first]}}}
        hits.append(hit)
    return {
        "timed_out": False,
        "_shards": SHARDS,
        "hits": {"total": {"value": len(matches), "relation": "eq"}, "hits": hits},
        "aggregations": queries.aggregate(body.get("aggs", {}), matches),
    }


class Records:
    def __init__(self, state, ml):
        self.state, self.ml = state, ml
        self.written = []
        """The id of each document that was stored with its vectors."""
        self.largest_bulk = None
        """The memory breaker refuses a bulk of more documents than this."""

    def _open(self, name):
        indexes = self.state.resolve(name)
        if any("index.verified_before_close" in index.settings for index in indexes.values()):
            raise Refusal(400, "index_closed_exception", "closed")
        return list(indexes.values())

    def _all(self, name):
        return {id: source for index in self._open(name) for id, source in index.records.items()}

    def _writable(self, name, params):
        is_alias = any(name in index.aliases for index in self.state.indexes.values())
        if not is_alias and params.get("require_alias") == "true":
            reason = f"no such index [{name}] and [require_alias] request flag is [true]"
            raise Refusal(404, "index_not_found_exception", reason)
        if not is_alias:
            self.state.indexes.setdefault(name, Index())
        index, *others = self._open(name)
        if others:
            raise illegal(f"no write index is defined for alias [{name}]")
        for block, (status, reason) in BLOCKS.items():
            if index.settings.get(f"index.blocks.{block}") == "true":
                raise Refusal(status, "cluster_block_exception", f"index [{name}] blocked by: [{reason}]")
        return index

    def _ingest(self, pipeline, id, source):
        if not (body := self.state.pipelines["ingest"].get(pipeline)):
            raise illegal(f"pipeline with id [{pipeline}] does not exist")
        if not (model_id := _option(body["processors"], "text_embedding").get("model_id")):
            return source
        document = Document(**{"id": id, "body": ""} | source)
        passages = [
            {"text": text, "vector": self.ml.embed(model_id, f"{document.title} {text}")}
            for text, _ in split(document.body, 50)
        ]
        embedder = _option(body["processors"], "script")["params"]["embedder"]
        return document.record() | {"embedder": embedder, "passages": passages}

    def _store(self, name, params, id, source):
        index = self._writable(name, params)
        pipeline = params.get("pipeline") or index.settings.get("index.default_pipeline", "_none")
        source = source if pipeline == "_none" else self._ingest(pipeline, id, source)
        constant = index.mappings.get("properties", {}).get("embedder", {}).get("value")
        if constant and source.get("embedder", constant) != constant:
            raise Refusal(400, "mapper_parsing_exception", "failed to parse field [embedder]")
        index.records[id] = source
        if "passages" in source:
            self.written.append(source["id"])

    @route("PUT POST", "/{}/_doc/([^/]+)")
    def put(self, request, name, id):
        self._store(name, request.params, id, request.body)
        return {"_id": id, "result": "created"}

    @route("POST", "/{}/_update/([^/]+)")
    def update(self, request, name, id):
        self._writable(name, request.params).records[id] |= request.body["doc"]
        return {"_id": id, "result": "updated"}

    @route("DELETE", "/{}/_doc/([^/]+)")
    def delete(self, request, name, id):
        if self._writable(name, request.params).records.pop(id, None) is None:
            raise Refusal(404, "not_found", f"no record {id}")
        return {"_id": id, "result": "deleted"}

    @route("PUT POST", "/{}/_bulk")
    async def bulk(self, request, name):
        documents = sum("index" in line and "body" in after for line, after in _pairs(request.body))
        await asyncio.sleep(SECONDS_PER_DOCUMENT * documents)
        lines, items = iter(request.body), []
        for line in lines:
            [(action, address)] = line.items()
            source, id = action == "index" and next(lines), address["_id"]
            try:
                if self.largest_bulk is not None and documents > self.largest_bulk:
                    raise Refusal(429, "circuit_breaking_exception", "Memory Circuit Breaker is open")
                if source:
                    self._store(name, request.params | address, id, source)
                else:
                    self._writable(name, request.params).records.pop(id, None)
                items.append({action: {"_id": id, "status": 200}})
            except Refusal as refusal:
                items.append({action: {"_id": id, "status": refusal.status, "error": refusal.error}})
        return {"errors": "error" in json.dumps(items), "items": items}

    @route("POST", "/{}/_delete_by_query")
    def delete_by_query(self, request, name):
        records = self._writable(name, request.params).records
        hits = find(records, request.body | {"size": len(records)})["hits"]["hits"]
        for hit in hits:
            del records[hit["_id"]]
        return {"deleted": len(hits), "failures": []}

    @route("GET POST", "/{}/_refresh")
    def refresh(self, _, name):
        self._open(name)
        return {"_shards": SHARDS}

    @route("GET POST", "/{}/_mget")
    def get_many(self, request, name):
        records, includes = self._all(name), request.params["_source_includes"].split(",")
        return {
            "docs": [
                {"_id": id, "found": id in records, "_source": _project(records.get(id, {}), includes)}
                for id in request.body["ids"]
            ]
        }

    @route("GET POST", "/{}/_count")
    def count(self, request, name):
        total = find(self._all(name), (request.body or {}) | {"size": 0})["hits"]["total"]
        return {"count": total["value"], "_shards": SHARDS}

    @route("GET POST", "/{}/_search")
    def search(self, request, name):
        defaults = [index.settings.get("index.search.default_pipeline") for index in self._open(name)]
        chosen = request.params.get("search_pipeline") or next(iter(defaults), None) or "_none"
        pipeline = {} if chosen == "_none" else self.state.pipelines["search"].get(chosen)
        if pipeline is None:
            raise illegal(f"Pipeline {chosen} is not defined")
        model_id = _option(pipeline.get("request_processors"), "neural_query_enricher").get(
            "default_model_id"
        )
        body = queries.with_vectors(request.body or {}, lambda text: self.ml.embed(model_id, text))
        if "scroll" in request.params:
            return find(self._all(name), body | {"size": None}) | {"_scroll_id": "spent"}
        records = self._all(name)
        for index in self._open(name):
            if only := index.aliases.get(name, {}).get("filter"):
                admitted = find(records, {"query": only, "size": None})["hits"]["hits"]
                records = {hit["_id"]: records[hit["_id"]] for hit in admitted}
        reply = find(records, body)
        if "hybrid" in body.get("query", ()) and not pipeline.get("phase_results_processors"):
            # The markers that fusion would remove come first. They borrow the id of a real hit.
            hits = reply["hits"]["hits"]
            hits[:0] = [hit | {"_score": marker} for hit in hits[:1] for marker in (-9549511700, -4422440400)]
        return reply

    @route("GET POST", "/{}/_msearch")
    def search_many(self, request, name):
        return {"responses": [self.search(Request("POST", "", {}, b), name) for b in request.body[1::2]]}

    @route("GET POST DELETE", "/_search/scroll")
    def scroll(self, _):
        return find({}, {}) | {"_scroll_id": "spent"}


def _pairs(lines):
    return zip(lines, [*lines[1:], {}], strict=True)
