"""The tool `explain_ranking`, for the command."""

from hybridrag.errors import InvalidInput
from hybridrag.search.explanation import Explanation
from hybridrag.search.request import SearchRequest
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Id, Index, Query, Source
from hybridrag_mcp.tools.base import StackTool, single_match


class ExplainRanking(StackTool):
    name = "explain_ranking"
    title = "Explain a document's rank"
    limit = 4
    is_listed = False

    async def call(self, query: Query, id: Id, index: Index = "", source: Source = "") -> Explanation:
        """Give a document's rank by keywords, by meaning and fused, or say why it is not indexed."""
        view, request = self.view(), SearchRequest(query, 1)
        log_documents([id])
        if not (found := await view.collection(index).find(id, source)):
            causes = await view.why_absent(index, id, source)
            if like := await view.collection(index).ids_like(id):
                causes.append(f"These ids are like it: {', '.join(like)}.")
            raise InvalidInput(" ".join([f"No document has the id {id[:200]!r}.", *causes]))
        return await view.collection(index).explain(request, single_match(found))
