"""The tool `hybrid_search`."""

from typing import Annotated

from fastmcp.tools import ToolResult
from pydantic import Field

from hybridrag.filters import Filter
from hybridrag.insights.events import Outcome
from hybridrag.records import Results
from hybridrag.search.request import DEFAULT_BUDGET, MAX_BUDGET, SearchRequest
from hybridrag_mcp import metrics
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Also, Index, K, Query
from hybridrag_mcp.tools.base import StackTool
from hybridrag_mcp.tools.search_reply import reply_of


class HybridSearch(StackTool):
    name = "hybrid_search"
    title = "Search documents"
    reply = Results
    limit = 64
    capacity = 20_000
    """The unit is a passage that OpenSearch reads. Two of the largest searches fit."""

    async def call(
        self,
        *,
        query: Query,
        index: Index = "",
        k: K = 5,
        where: Filter,
        max_characters: Annotated[
            int,
            Field(description="How much text the passages of all hits may add up to", ge=0, le=MAX_BUDGET),
        ] = DEFAULT_BUDGET,
        also: Also = [],  # noqa: B006
    ) -> ToolResult:
        """Find documents by keyword and by meaning at once, with the passages that match best.

        Start here: it is fast, and `passages` usually holds the answer. The documents may not use the asker's
        words, so with a question also pass `also`: the field's usual terms for it, and a sentence as the
        manual might put it. To read on, give get_document a passage's `offset`, or its `heading` as
        `section`. When `weak` is true, nothing found is close to the query: answer only if a passage plainly
        says so. An `outdated` hit is no longer in force. If hits disagree, give both with `updated`. For
        every document that has a term, use list_documents with `contains`.
        """
        view = self.view()
        async with self.budget.spend(k * SearchRequest(query, k, where, max_characters).passages_wanted):
            with view.recording("search", index, query, where) as event:
                results = await view.collection(index).search(
                    query, k, where, max_characters=max_characters, also=also
                )
                event.outcome = _outcome(results)
        log_documents([hit.id for hit in results.hits], sources=[hit.source for hit in results.hits])
        if results.keyword_only:
            metrics.KEYWORD_ONLY.inc()
        return ToolResult(structured_content=reply_of(results, query))


def _outcome(results: Results) -> Outcome:
    if results.keyword_only:
        return "keyword_only"
    if results.unfinished:
        return "unfinished"
    return "found" if results.hits and not results.weak else "nothing_close"
