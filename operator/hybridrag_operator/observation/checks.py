"""Running `spec.checks` on an index."""

from hybridrag.api.index_client import IndexClient
from hybridrag.errors import Unavailable
from hybridrag.search.request import SearchRequest
from hybridrag.spec import Check


async def failing(collection: IndexClient, checks: list[Check], *, strict: bool = True) -> list[Check]:
    """The checks that fail. With `strict`, a search that fell back to keywords raises instead.

    A copy or an edition of a hit counts as found, so that adding one does not fail a check.
    """
    failed = []
    for check in checks:
        retrieved = await collection.retrieve(SearchRequest(check.query, check.k, max_characters=0))
        if retrieved.query.fallback and strict:
            raise Unavailable(retrieved.query.fallback)
        found = {hit.document.id for hit in retrieved.hits}
        found |= {copy.id for hit in retrieved.hits for copy in hit.copies}
        if not set(check.ids) <= found:
            failed.append(check)
    return failed
