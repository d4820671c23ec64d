"""The list of tools, which tells a caller of no index and no tool that it may not use."""

from collections.abc import Sequence

from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool
from mcp_types import ListToolsRequest

from hybridrag_mcp.access.auth import current_rights


class Listing(Middleware):
    def __init__(self, index_names: list[str]) -> None:
        self.index_names = index_names

    async def on_list_tools(
        self,
        context: MiddlewareContext[ListToolsRequest],
        call_next: CallNext[ListToolsRequest, Sequence[Tool]],
    ) -> Sequence[Tool]:
        rights = current_rights()
        indexes = list(filter(rights.has, self.index_names))
        may_write = any(map(rights.writable_sources, indexes))
        return [
            _naming(tool, indexes)
            for tool in await call_next(context)
            if may_write or (tool.annotations and tool.annotations.read_only_hint)
        ]


def _naming(tool: Tool, indexes: list[str]) -> Tool:
    properties = tool.parameters["properties"]
    if "index" not in properties:
        return tool
    index = properties["index"] | {"default": indexes[0], "description": f"One of: {', '.join(indexes)}"}
    parameters = tool.parameters | {"properties": properties | {"index": index}}
    return tool.model_copy(update={"parameters": parameters})
