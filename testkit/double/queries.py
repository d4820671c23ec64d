"""As much of the query language as hybridrag uses. Scores only put the likely hit first."""

import math
import re
import zlib
from collections import Counter
from functools import lru_cache

DIMENSION = 48


def words(text):
    return re.findall(r"\w+", str(text).lower())


@lru_cache(maxsize=4096)
def _distinct_words(text):
    return frozenset(words(text))


def embed(weights, text):
    """A bag of words. Other `weights` give unrelated vectors, as another model would."""
    counts = [0.01] * DIMENSION
    for word in words(text):
        counts[zlib.adler32(word.encode()) * (zlib.crc32(weights.encode()) | 1) // 7 % DIMENSION] += 1
    return [round(count / math.hypot(*counts), 6) for count in counts]


def values(source, field):
    if not isinstance(source, dict):  # A sub-field for another language.
        return [source]
    head, _, rest = field.removesuffix(".keyword").partition(".")
    found = source.get(head)
    found = [] if found is None else found if isinstance(found, list) else [found]
    return [value for item in found for value in values(item, rest)] if rest else found


def clauses_of(clauses):
    return [clauses] if isinstance(clauses, dict) else clauses or []


def _best(scores):
    return max((score for score in scores if score is not None), default=None)


def score(query, id, source):
    """None if the record does not match."""
    [(kind, clause)] = query.items()
    field, wanted = next(iter(clause.items()), (None, None))
    match kind:
        case "match_all":
            return clause.get("boost", 1)
        case "ids":
            return id in wanted or None
        case "exists":
            return bool(values(source, wanted)) or None
        case "term":
            return (wanted["value"] if isinstance(wanted, dict) else wanted) in values(source, field) or None
        case "terms":
            return any(value in wanted for value in values(source, field)) or None
        case "prefix":
            return any(value.startswith(wanted) for value in values(source, field)) or None
        case "range":
            least, most = wanted.get("gte", -math.inf), wanted.get("lte", math.inf)
            return any(least <= value <= most for value in values(source, field)) or None
        case "multi_match":
            texts = [values(source, name.removesuffix(".literal")) for name in clause["fields"]]
            return len(_distinct_words(clause["query"]) & _distinct_words(str(texts))) or None
        case "query_string":  # It suggests no other word.
            return None
        case "nested" if "exists" in clause["query"] or "must_not" in clause["query"].get("bool", ()):
            return _best(score(clause["query"], id, {"passages": [p]}) for p in values(source, "passages"))
        case "nested":
            return score(clause["query"], id, source)
        case "knn":
            if score(wanted.get("filter", {"match_all": {}}), id, source) is None:
                return None
            return _best(
                sum(a * b for a, b in zip(vector, wanted["vector"], strict=True))
                for vector in (p["vector"] for p in values(source, "passages") if "vector" in p)
            )
        case "dis_max":
            return _best(score(part, id, source) for part in clause["queries"])
        case "hybrid":
            return sum(score(part, id, source) or 0 for part in clause["queries"]) or None
        case "bool":
            must, filters, must_not, should = (
                [score(part, id, source) for part in clauses_of(clause.get(name))]
                for name in ("must", "filter", "must_not", "should")
            )
            needs_one = clause.get("minimum_should_match", should and not must)
            if None in must + filters or _best(must_not) or (needs_one and _best(should) is None):
                return None
            return sum(filter(None, must + should))
    raise NotImplementedError(f"The double has no {kind} query")


def with_vectors(query, embed_text):
    """The query with each `neural` clause turned into a `knn` one."""
    if isinstance(query, list):
        return [with_vectors(part, embed_text) for part in query]
    if not isinstance(query, dict):
        return query
    if "neural" in query:
        return {"knn": {f: c | {"vector": embed_text(c["query_text"])} for f, c in query["neural"].items()}}
    return {name: with_vectors(part, embed_text) for name, part in query.items()}


def aggregate(aggregations, records):
    results = {}
    for name, aggregation in aggregations.items():
        if "filter" in aggregation:
            kept = {id: s for id, s in records.items() if score(aggregation["filter"], id, s) is not None}
            results[name] = {"doc_count": len(kept)} | aggregate(aggregation.get("aggs", {}), kept)
        elif "nested" in aggregation:
            passages = [{"passages": [p]} for source in records.values() for p in values(source, "passages")]
            results[name] = aggregate(aggregation["aggs"], dict(enumerate(passages)))
        elif field := aggregation.get("sum", {}).get("field"):
            results[name] = {"value": sum(source[field] for source in records.values())}
        elif "sum" in aggregation:  # The only script that hybridrag sums.
            results[name] = {"value": sum(zlib.crc32(s.get("hash", "").encode()) for s in records.values())}
        elif "histogram" in aggregation:
            field, interval = (aggregation["histogram"][option] for option in ("field", "interval"))
            counts = Counter(source[field] // interval * interval for source in records.values())
            results[name] = {"buckets": [{"key": float(key), "doc_count": n} for key, n in counts.items()]}
        else:
            field, buckets = aggregation["terms"]["field"], []
            for key in sorted({key for source in records.values() for key in values(source, field)}):
                bucket = aggregation | {"filter": {"term": {field: key}}}
                buckets.append({"key": key} | aggregate({name: bucket}, records)[name])
            results[name] = {"buckets": buckets}
    return results
