"""The tools, in the order in which a client lists them."""

from hybridrag_mcp.tools.base import StackTool
from hybridrag_mcp.tools.cluster_health import ClusterHealth
from hybridrag_mcp.tools.delete_document import DeleteDocument
from hybridrag_mcp.tools.describe_page import DescribePage
from hybridrag_mcp.tools.explain_ranking import ExplainRanking
from hybridrag_mcp.tools.get_document import GetDocument
from hybridrag_mcp.tools.get_insights import GetInsights
from hybridrag_mcp.tools.hybrid_search import HybridSearch
from hybridrag_mcp.tools.index_document import IndexDocument
from hybridrag_mcp.tools.list_documents import ListDocuments
from hybridrag_mcp.tools.rag_query import RagQuery
from hybridrag_mcp.tools.render_markdown import RenderMarkdown

TOOLS: list[type[StackTool]] = [
    HybridSearch,
    RagQuery,
    GetDocument,
    ListDocuments,
    ClusterHealth,
    IndexDocument,
    DeleteDocument,
    ExplainRanking,
    GetInsights,
    DescribePage,
    RenderMarkdown,
]
