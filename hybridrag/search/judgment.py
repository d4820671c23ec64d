"""The last stage of a search: decides whether the caller needs a warning about the hits."""

from contextlib import suppress

from opensearchpy import TransportError

from hybridrag.caveats import (
    KEYWORD_ONLY,
    NO_DATES,
    RESTORING,
    UNKNOWN_KEY,
    UNKNOWN_PATH,
    UNKNOWN_PHRASE,
    UNKNOWN_SOURCE,
    UNKNOWN_VALUE,
)
from hybridrag.errors import Unavailable
from hybridrag.filters import Filter
from hybridrag.index.layout import TO_RESTORE, mark_alias
from hybridrag.index.reader import IndexReader
from hybridrag.records import UPDATED, Results, tag
from hybridrag.search.calibration import Closeness
from hybridrag.search.request import SearchRequest
from hybridrag.search.retrieval import Retrieved
from hybridrag.search.weakness import why_weak
from hybridrag.state.progress import backlog_of
from hybridrag.values import Json


async def judge(
    index: IndexReader, request: SearchRequest, retrieved: Retrieved, measure: Closeness
) -> Results:
    """Gives the results, without their hits."""
    hits, query = retrieved.hits, retrieved.query
    results = Results(hits=[], keyword_only=bool(query.fallback), searched_instead=query.instead)
    if not hits and (unknown := await unknown_in(index, request.where)):
        results.warning = unknown
    elif not hits and query.phrases:
        phrases = " together with ".join(f'"{phrase[:200]}"' for phrase in query.phrases)
        results.warning, results.weak = UNKNOWN_PHRASE.format(phrases), True
    elif query.fallback:
        results.warning = KEYWORD_ONLY.format(query.fallback)
    else:
        # The hits stand, and what cannot be judged is not called weak.
        with suppress(Unavailable, TransportError):
            if (backlog := await backlog_of(index, request.where)).documents:
                results.warning, results.unfinished = str(backlog), True
            elif warning := await why_weak(index, request, retrieved, measure):
                results.warning, results.weak = warning, True
    if (results.weak or not hits) and await is_being_restored(index):
        results.warning, results.unfinished = RESTORING, True
    return results


async def is_being_restored(index: IndexReader) -> bool:
    with suppress(TransportError):
        mark = mark_alias(index.name, TO_RESTORE)
        return bool(await index.opensearch.indices.exists_alias(index=index.name, name=mark))
    return False


async def unknown_in(index: IndexReader, where: Filter | None) -> str | None:
    """Warns of the first thing in the filter that no document has."""
    if not where:
        return None
    named: list[tuple[str, Json]] = [
        (UNKNOWN_SOURCE.format(name[:100]), {"term": {"source": name}}) for name in where.sources
    ]
    named += [(UNKNOWN_KEY.format(key[:100]), {"prefix": {"tags": tag(key, "")}}) for key in where.metadata]
    warnings = {"path": UNKNOWN_PATH.format(where.path[:200])}
    warnings |= {f"metadata {key}": UNKNOWN_VALUE.format(key[:100]) for key in where.metadata}
    named += [(warnings[name], clause) for name, clause in where.named_clauses().items() if name in warnings]
    if where.updated_after or where.updated_before:
        named.append((NO_DATES, {"exists": {"field": UPDATED}}))
    for warning, clause in named:
        if not await index.has_any(clause):
            return warning
    return None
