"""Running `spec.checks` on an index."""

from hybridrag.api.index_client import IndexClient
from hybridrag.errors import Unavailable
from hybridrag.search.request import SearchRequest
from hybridrag.spec import Check


async def failing(collection: IndexClient, checks: list[Check], *, strict: bool = True) -> list[Check]:
    """The checks that fail. With `strict`, a search that fell back to keywords raises instead."""
    failed = []
    for check in checks:
        retrieved = await collection.retrieve(SearchRequest(check.query, check.k, max_characters=0))
        if retrieved.query.fallback and strict:
            raise Unavailable(retrieved.query.fallback)
        if not set(check.ids) <= {hit.document.id for hit in retrieved.hits}:
            failed.append(check)
    return failed
