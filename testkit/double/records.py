"""Writing, reading and searching records. A write is searchable at once."""

import asyncio
import json

from hybridrag.index.layout import SHOWN_TITLE
from hybridrag.index.stored import document_of
from hybridrag.passages.windows import split
from testkit.double import queries
from testkit.double.routing import Refusal, Request, illegal, route
from testkit.double.state import Index

SHARDS = {"total": 1, "successful": 1, "skipped": 0, "failed": 0}
BLOCKS = {"write": (403, "index write (api)"), "read_only_allow_delete": (429, "flood-stage watermark")}
SECONDS_PER_DOCUMENT = 0.05
NUMBERS = {"_version", "_seq_no", "_primary_term"}


def _option(processors, kind):
    return next((processor[kind] for processor in processors or () if kind in processor), {})


def _project(source, includes=None, excludes=()):
    """By top-level field."""
    kept = {name.split(".")[0] for name in includes} if includes else source.keys() - NUMBERS
    return {name: value for name, value in source.items() if name in kept and name not in excludes}


def _numbers(source):
    return {name: value for name, value in source.items() if name in NUMBERS}


def find(records, body):
    """A search's reply."""
    query = body.get("query", {"match_all": {}})
    scores = {id: queries.score(query, id, source) for id, source in records.items()}
    matches = {id: records[id] for id, score in scores.items() if score is not None}
    hits = []
    for id in sorted(matches, key=scores.get, reverse=True)[: body.get("size", 10)]:
        source, wanted = matches[id], body.get("_source")
        hit = {"_id": id, "_score": float(scores[id])} | _numbers(source)
        hit["_source"] = _project(source, **(wanted if isinstance(wanted, dict) else {}))
        values = source | ({SHOWN_TITLE: source["title"]} if "title" in source else {})
        stored = {name: queries.values(values, name) for name in body.get("docvalue_fields", ())}
        hit["fields"] = {name: found for name, found in stored.items() if found}
        should = queries.clauses_of(query.get("bool", {}).get("should"))
        named = [part for part in should if "_name" in part.get("bool", ())]
        hit["matched_queries"] = [
            part["bool"]["_name"] for part in named if queries.score(part, id, source) is not None
        ]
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
        self.disk = {"total_in_bytes": 10 * 2**30, "available_in_bytes": 9 * 2**30}

    def _open(self, name):
        indexes = self.state.resolve(name)
        if any("index.verified_before_close" in index.settings for index in indexes.values()):
            raise Refusal(400, "index_closed_exception", "closed")
        return list(indexes.values())

    def _all(self, name):
        indexes = self._open(name)
        return {id: source | i.numbers.get(id, {}) for i in indexes for id, source in i.records.items()}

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
        if any("drop" in processor for processor in body["processors"]):
            return None
        if not (model_id := _option(body["processors"], "text_embedding").get("model_id")):
            return source
        document = document_of(id, source)
        passages = [
            {"text": text, "vector": self.ml.embed(model_id, f"{document.title} {text}")}
            for text, _ in split(document.body, 50)
        ]
        embedder = _option(body["processors"], "script")["params"]["embedder"]
        return source | document.record() | {"embedder": embedder, "passages": passages}

    def _store(self, name, params, id, source):
        index = self._writable(name, params)
        first = params.get("pipeline") or index.settings.get("index.default_pipeline", "_none")
        for pipeline in (first, index.settings.get("index.final_pipeline", "_none")):
            if pipeline != "_none" and (source := self._ingest(pipeline, id, source)) is None:
                return "noop"
        constant = index.mappings.get("properties", {}).get("embedder", {}).get("value")
        if constant and source.get("embedder", constant) != constant:
            raise Refusal(400, "mapper_parsing_exception", "failed to parse field [embedder]")
        if "if_seq_no" in params and int(params["if_seq_no"]) != index.numbers.get(id, {}).get("_seq_no"):
            raise Refusal(409, "version_conflict_engine_exception", f"[{id}]: version conflict")
        if params.get("op_type") == "create" and id in index.records:
            raise Refusal(409, "version_conflict_engine_exception", f"[{id}]: document already exists")
        if params.get("version_type") == "external" and index.remembers(id):
            raise Refusal(409, "version_conflict_engine_exception", f"[{id}]: current version is higher")
        index.write(id, source)
        if "passages" in source and all("vector" in passage for passage in source["passages"]):
            self.written.append(source["id"])
        return "created"

    def _update(self, name, params, id, body):
        """It skips the pipelines."""
        index = self._writable(name, params)
        if id not in index.records:
            raise Refusal(404, "document_missing_exception", f"[{id}]: document missing")
        index.write(id, index.records[id] | body["doc"])
        return "updated"

    @route("PUT POST", "/{}/_doc/([^/]+)")
    def put(self, request, name, id):
        return {"_id": id, "result": self._store(name, request.params, id, request.body)}

    @route("POST", "/{}/_update/([^/]+)")
    def update(self, request, name, id):
        return {"_id": id, "result": self._update(name, request.params, id, request.body)}

    @route("DELETE", "/{}/_doc/([^/]+)")
    def delete(self, request, name, id):
        index = self._writable(name, request.params)
        if id not in index.records:
            raise Refusal(404, "not_found", f"no record {id}")
        index.write(id, None)
        return {"_id": id, "result": "deleted"}

    @route("PUT POST", "/{}/_bulk")
    async def bulk(self, request, name):
        documents = sum("index" in line and "body" in after for line, after in _pairs(request.body))
        await asyncio.sleep(SECONDS_PER_DOCUMENT * documents)
        lines, items = iter(request.body), []
        for line in lines:
            [(action, address)] = line.items()
            source, id, params = action != "delete" and next(lines), address["_id"], request.params | address
            try:
                if self.largest_bulk is not None and documents > self.largest_bulk:
                    raise Refusal(429, "circuit_breaking_exception", "Memory Circuit Breaker is open")
                if action == "delete":
                    result = self._writable(name, params).write(id, None)
                else:
                    result = (self._store if action == "index" else self._update)(name, params, id, source)
                items.append({action: {"_id": id, "status": 200, "result": result}})
            except Refusal as refusal:
                items.append({action: {"_id": id, "status": refusal.status, "error": refusal.error}})
        return {"errors": "error" in json.dumps(items), "items": items}

    @route("GET", "/{}/_stats/(?:docs|store)")
    def stats(self, _, names):
        found = {name: i for one in names.split(",") for name, i in self.state.resolve(one).items()}
        return {
            "indices": {
                name: {
                    "uuid": index.uuid,
                    "primaries": {"store": {"size_in_bytes": len(json.dumps(index.records))}},
                    "shards": {
                        "0": [
                            {"seq_no": dict.fromkeys(["max_seq_no", "global_checkpoint"], index.last_number)}
                        ]
                    },
                }
                for name, index in found.items()
            }
        }

    @route("GET", "/_nodes/{}/stats/fs")
    def disks(self, *_):
        return {"nodes": {"node": {"fs": {"total": self.disk}}}}

    @route("POST", "/{}/_delete_by_query")
    def delete_by_query(self, request, name):
        index = self._writable(name, request.params)
        hits = find(index.records, request.body | {"size": None})["hits"]["hits"]
        for hit in hits:
            index.write(hit["_id"], None)
        return {"deleted": len(hits), "failures": []}

    @route("GET POST", "/{}/_refresh")
    def refresh(self, _, name):
        self._open(name)
        return {"_shards": SHARDS}

    @route("GET POST", "/{}/_mget")
    def get_many(self, request, name):
        records, params = self._all(name), request.params
        index = next(iter(self.state.resolve(name)))
        fields = {
            kind: params[key].split(",")
            for kind in ("includes", "excludes")
            if (key := f"_source_{kind}") in params
        }
        return {
            "docs": [
                {"_id": id, "found": id in records, "_source": _project(records.get(id, {}), **fields)}
                | _numbers(records.get(id, {}))
                | {"_index": index}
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
