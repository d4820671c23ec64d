"""The tool `explain_ranking`, for the command."""

from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter
from hybridrag.search.explanation import Explanation
from hybridrag.search.request import SearchRequest
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Also, Id, Index, Query
from hybridrag_mcp.tools.base import StackTool, single_match


class ExplainRanking(StackTool):
    name = "explain_ranking"
    title = "Explain a document's rank"
    limit = 4
    is_listed = False

    async def call(
        self,
        *,
        query: Query,
        id: Id,
        index: Index = "",
        where: Filter,
        also: Also = [],  # noqa: B006
    ) -> Explanation:
        """Give a document's rank by keywords, by meaning and fused, or say why it is not indexed."""
        view, only = self.view(), where.sources[0] if len(where.sources) == 1 else ""
        request = SearchRequest(query, 1, where, also=also)
        collection = view.collection(index)
        log_documents([id])
        if not (found := await collection.find(id, only) or await collection.find(id)):
            causes = await view.why_absent(index, id, only)
            if like := await collection.ids_like(id):
                causes.append(f"These ids are like it: {', '.join(like)}.")
            raise InvalidInput(" ".join([f"No document has the id {id[:200]!r}.", *causes]))
        searched = [document for document in found if document.source in where.sources] or found
        return await collection.explain(request, single_match(searched))
