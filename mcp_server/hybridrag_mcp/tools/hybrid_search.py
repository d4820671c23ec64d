"""The tool `hybrid_search`."""

from typing import Annotated

from pydantic import Field

from hybridrag.records import Filter, KeywordOnly, Results
from hybridrag_mcp import metrics
from hybridrag_mcp.access.calls import touched
from hybridrag_mcp.tools.arguments import Index, K, MetadataFilter, Sources
from hybridrag_mcp.tools.base import StackTool


class HybridSearch(StackTool):
    """Searches one index."""

    name = "hybrid_search"
    title = "Search documents"
    limit = 64

    async def call(
        self,
        query: Annotated[str, Field(description="Keywords, an exact identifier or a question")],
        index: Index = "",
        k: K = 5,
        source: Sources = [],  # noqa: B006
        metadata: MetadataFilter = {},  # noqa: B006
    ) -> Results:
        """Find documents by keyword and by meaning at once, each with the passage that matches best.

        Start here: it is fast, and you can reason over the passages yourself. Then use get_document to read
        a whole document.
        """
        results = await self.client.collection(index).search(
            query, k, Filter(sources=source, metadata=metadata)
        )
        touched(hit.id for hit in results.hits)
        if isinstance(results.caveat, KeywordOnly):
            metrics.KEYWORD_ONLY.inc()
        return results
