"""The tools as they were released: methods of two classes. A tool's `call` needs only `self.client`."""

from hybridrag_mcp.tools.base import StackTool
from hybridrag_mcp.tools.cluster_health import ClusterHealth
from hybridrag_mcp.tools.delete_document import DeleteDocument
from hybridrag_mcp.tools.get_document import GetDocument
from hybridrag_mcp.tools.hybrid_search import HybridSearch
from hybridrag_mcp.tools.index_document import IndexDocument
from hybridrag_mcp.tools.rag_query import RagQuery


class Reading(StackTool):
    hybrid_search = HybridSearch.call
    rag_query = RagQuery.call
    get_document = GetDocument.call
    cluster_health = ClusterHealth.call


class Writing(StackTool):
    index_document = IndexDocument.call
    delete_document = DeleteDocument.call
