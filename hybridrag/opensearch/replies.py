"""What OpenSearch's replies mean, and its errors in plain words."""

import json
from typing import Any, TypedDict, cast

from opensearchpy import AsyncOpenSearch, ConnectionTimeout, TransportError
from opensearchpy import ConnectionError as NoConnection

from hybridrag.errors import Unavailable
from hybridrag.values import Json


class SearchHit(TypedDict, total=False):
    """One record in the reply to a search. The request decides which keys it has."""

    _id: str
    _score: float
    _source: Json
    _version: int
    _seq_no: int
    _primary_term: int
    _routing: str
    _nested: dict[str, int]
    fields: dict[str, list[Any]]
    sort: list[Any]
    matched_queries: list[str]
    inner_hits: dict[str, "SearchReply"]


class SearchHits(TypedDict):
    total: dict[str, int]
    hits: list[SearchHit]


class SearchReply(TypedDict, total=False):
    """The reply to a search, a scroll or a count."""

    hits: SearchHits
    aggregations: Json
    count: int


class WriteResult(TypedDict, total=False):
    """The reply to one write, or to one item of a bulk request."""

    status: int
    result: str
    error: Json


def http_status(error: TransportError) -> int | None:
    return error.status_code if isinstance(error.status_code, int) else None


def _first_reason(shard_failures: list[Json] | None) -> Any:
    return shard_failures[0].get("reason") if shard_failures else None


def reason(failure: Any) -> str:
    """Finds the innermost reason in OpenSearch's `error` object."""
    if not isinstance(failure, dict):
        return "no reason given"
    while inner := failure.get("caused_by") or _first_reason(failure.get("failed_shards")):
        failure = inner
    return str(failure.get("reason") or failure.get("type"))[:300].rstrip(".")


def failure_of(error: TransportError) -> Any:
    return error.info.get("error") if len(error.args) > 2 and isinstance(error.info, dict) else None


def explain(error: TransportError) -> str:
    """Says what went wrong. A reply that is not one of OpenSearch's errors is never quoted."""
    if isinstance(error, ConnectionTimeout):
        return "OpenSearch did not answer in time"
    if isinstance(error, NoConnection):
        cause = error.info
        if isinstance(cause, Unavailable):
            return str(cause).rstrip(".")
        if untrusted := getattr(cause, "certificate_error", None):
            return f"OpenSearch's certificate is not trusted ({untrusted.verify_message})"
        return f"OpenSearch cannot be reached ({type(cause).__name__})"
    return f"OpenSearch answered {error.status_code}: {reason(failure_of(error))}"


def in_full(response: Any) -> SearchReply:
    """Raises if part of a search's reply is missing, so that a recovering shard does not look empty."""
    if "error" in response:  # One of several searches that were sent together.
        raise TransportError(response["status"], response["error"]["type"], response)
    shards = response["_shards"]
    if response.get("timed_out") or shards["successful"] < shards["total"]:
        cause = _first_reason(shards.get("failures"))
        raise Unavailable(f"Part of an index cannot be read now ({reason(cause)}).")
    return cast(SearchReply, response)


async def search_all(opensearch: AsyncOpenSearch, index: str, bodies: list[Json]) -> list[SearchReply]:
    """Runs several searches in one request."""
    lines = [line for body in bodies for line in ({}, body)]
    replies = (await opensearch.msearch(index=index, body=lines))["responses"] if lines else ()
    return list(map(in_full, replies))


def open_breaker(failure: object) -> str | None:
    """Gives advice for the user if a circuit breaker caused this error of OpenSearch or of an ML task."""
    said = json.dumps(failure)
    if "Disk Circuit Breaker" in said:
        return "ML Commons' disk breaker is open. Free some space, or raise spec.opensearch.storage.size."
    if "Circuit Breaker" in said or "circuit_breaking" in said:
        return (
            "OpenSearch's memory breaker is open. Raise spec.opensearch.resources.limits.memory, or on an "
            "external cluster its heap or plugins.ml_commons.jvm_heap_memory_threshold."
        )
    return None
