"""The tools as they were released: methods of two classes. A tool's `call` needs only `self.view`."""

from hybridrag.api.client import Client
from hybridrag_mcp.tools.base import StackTool
from hybridrag_mcp.tools.cluster_health import ClusterHealth, Health
from hybridrag_mcp.tools.delete_document import DeleteDocument
from hybridrag_mcp.tools.get_document import GetDocument
from hybridrag_mcp.tools.hybrid_search import HybridSearch
from hybridrag_mcp.tools.index_document import IndexDocument
from hybridrag_mcp.tools.rag_query import RagQuery


async def health(client: Client) -> Health:
    return await ClusterHealth(client).call()


class _Tools(StackTool):
    def __init__(self, client: Client) -> None:
        super().__init__(client)
        self.client = client


class Reading(_Tools):
    hybrid_search = HybridSearch.call
    rag_query = RagQuery.call
    get_document = GetDocument.call
    cluster_health = ClusterHealth.call


class Writing(_Tools):
    index_document = IndexDocument.call
    delete_document = DeleteDocument.call
