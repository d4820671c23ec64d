"""The report on the stored events."""

import time
from datetime import UTC, datetime
from typing import Literal

from opensearchpy import AsyncOpenSearch, NotFoundError
from pydantic import BaseModel, Field

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.insights.events import MISSES, SUCCESSES, Kind, insights_alias, oldest_kept
from hybridrag.opensearch.replies import in_full
from hybridrag.runtime.config import Config
from hybridrag.spec import seconds
from hybridrag.values import Json

HOURLY_UP_TO = seconds("2d")
MOST_GAPS_READ = 1000
_MISSED: Json = {"filter": {"terms": {"outcome": MISSES}}}
_LATEST: Json = {"top_hits": {"size": 1, "sort": {"time": "desc"}}}


class Period(BaseModel):
    """The use of the stack in one day or hour."""

    start: datetime
    searches: int
    questions: int
    missed: int = Field(description="Those of both that found nothing close or got no complete answer")
    degraded: int = Field(description="Those that failed, were by keyword only or met an unfinished index")


class QueryStats(BaseModel):
    """A text that was typed, whatever its case and spacing."""

    text: str
    kind: Kind
    index: str
    times: int
    missed: int
    last: datetime
    narrowed: bool = Field(description="Whether a filter or a limited token hid documents the last time")


class InsightsReport(BaseModel):
    """Use over time, the commonest texts, and those that the documents fail."""

    keep: str
    interval: Literal["day", "hour"]
    use: list[Period]
    commonest: list[QueryStats]
    gaps: list[QueryStats] = Field(
        description="Most missed first. One leaves the list once it has been answered"
    )


async def report(
    opensearch: AsyncOpenSearch, config: Config, *, index: str = "", days: int = 0, limit: int = 20
) -> InsightsReport:
    """Reports on the last `days`, or on all that is kept. Days begin at midnight in UTC."""
    if not (insights := config.spec.insights):
        raise InvalidInput("This stack records no searches. Set spec.insights to turn that on.")
    span = min(insights.keep, f"{days}d" if days else insights.keep, key=seconds)
    since, now = oldest_kept(span), int(1000 * time.time())
    interval: Literal["day", "hour"] = "hour" if seconds(span) <= HOURLY_UP_TO else "day"
    filters: list[Json] = [{"range": {"time": {"gte": since}}}]
    if index:
        filters.append({"term": {"index": index}})
    body = {"size": 0, "query": {"bool": {"filter": filters}}, "aggs": _sums(interval, since, now, limit)}
    try:
        sums = in_full(await opensearch.search(index=insights_alias(config), body=body))["aggregations"]
    except NotFoundError:
        raise Unavailable("The index of insights is not ready. The stack's status has the cause.") from None
    gaps = [
        group
        for group in sums["judged"]["groups"]["buckets"]
        if group["latest"]["hits"]["hits"][0]["_source"]["outcome"] in MISSES
    ]
    return InsightsReport(
        keep=insights.keep,
        interval=interval,
        use=list(map(_period, sums["use"]["buckets"])),
        commonest=list(map(_query_stats, sums["commonest"]["buckets"])),
        gaps=list(map(_query_stats, gaps[:limit])),
    )


def _sums(interval: str, since: int, now: int, limit: int) -> Json:
    bounds = {"min": since, "max": now}
    of_a_group = {"missed": _MISSED, "latest": _LATEST}
    most_missed = {"field": "group", "size": min(10 * limit, MOST_GAPS_READ), "order": {"missed": "desc"}}
    return {
        "use": {
            "date_histogram": {"field": "time", "calendar_interval": interval, "extended_bounds": bounds},
            "aggs": {
                "missed": _MISSED,
                "questions": {"filter": {"term": {"kind": "question"}}},
                "succeeded": {"filter": {"terms": {"outcome": SUCCESSES}}},
            },
        },
        "commonest": {"terms": {"field": "group", "size": limit}, "aggs": of_a_group},
        "judged": {
            "filter": {"terms": {"outcome": MISSES + SUCCESSES}},
            "aggs": {"groups": {"terms": most_missed, "aggs": of_a_group}},
        },
    }


def _period(bucket: Json) -> Period:
    questions, missed, succeeded = (
        bucket[name]["doc_count"] for name in ("questions", "missed", "succeeded")
    )
    return Period(
        start=datetime.fromtimestamp(bucket["key"] / 1000, UTC),
        searches=bucket["doc_count"] - questions,
        questions=questions,
        missed=missed,
        degraded=bucket["doc_count"] - missed - succeeded,
    )


def _query_stats(group: Json) -> QueryStats:
    latest = group["latest"]["hits"]["hits"][0]["_source"]
    last = datetime.fromtimestamp(latest["time"] // 1000, UTC)
    return QueryStats(**latest, times=group["doc_count"], missed=group["missed"]["doc_count"], last=last)
