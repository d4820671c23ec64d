"""Running `spec.checks` on an index."""

from hybridrag.api.collection import Collection
from hybridrag.errors import Unavailable
from hybridrag.spec import Check


async def failing(collection: Collection, checks: list[Check], *, strict: bool = True) -> list[Check]:
    """With `strict`, a search that fell back to keywords is an error, not a verdict."""
    failed = []
    for check in checks:
        results = await collection.search(check.query, check.k)
        if results.caveat and strict:
            raise Unavailable(str(results.caveat))
        if not set(check.ids) <= {hit.id for hit in results.hits}:
            failed.append(check)
    return failed
