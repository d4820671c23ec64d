"""The middleware around the tools. It lists them, and admits, logs and counts each call."""

import asyncio
import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from fastmcp.exceptions import ValidationError as BadArguments
from fastmcp.server.dependencies import get_access_token
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.tools import Tool, ToolResult
from mcp_types import CallToolRequestParams, ListToolsRequest, TextContent
from opensearchpy import TransportError
from pydantic import ValidationError

from hybridrag.api.client import Client
from hybridrag.errors import HybridRagError, InvalidInput
from hybridrag.opensearch.replies import explain
from hybridrag_mcp import metrics
from hybridrag_mcp.access.auth import caller_name, current_rights
from hybridrag_mcp.access.calls import Refusal, logged
from hybridrag_mcp.access.view import Forbidden
from hybridrag_mcp.tools.base import StackTool
from hybridrag_mcp.tools.registry import TOOLS

log = logging.getLogger("hybridrag.calls")
LIKE_A_FILTER = re.compile(
    r"(?i)^(filters?|where|since|until|after|before|contains)$|^(updated|modified|date|exclud)"
)
"""An unknown argument with such a name is refused. Ignoring it would give documents that were not wanted."""


def _refusal(error: BaseException) -> Refusal:
    """Turns an error into what the caller is told. Only messages that were written for users are kept."""
    if isinstance(error, BadArguments) and isinstance(error.__cause__, ValidationError):
        return Refusal("invalid", _describe(error.__cause__))
    if isinstance(error, Refusal):
        return error
    if isinstance(error, Forbidden):
        return Refusal("forbidden", str(error))
    if isinstance(error, HybridRagError):
        return Refusal("invalid" if isinstance(error, InvalidInput) else "unavailable", str(error))
    if isinstance(error, TransportError):
        log.warning(explain(error))
        return Refusal("unavailable", "OpenSearch cannot serve this now. Try again, or call cluster_health.")
    log.error("A tool failed", exc_info=error)
    return Refusal("error", "The server failed on this call. Its log has the cause.")


class ToolMiddleware(Middleware):
    """Lists the tools for a caller, runs every tool call, and counts those that are running."""

    def __init__(self, client: Client) -> None:
        self.index_names, self.jwt = client.spec.index_names, client.spec.mcp.auth.jwt
        tools = [tool(client) for tool in TOOLS]
        self.tools = {tool.name: tool for tool in tools if tool.is_offered}
        self.listed = [tool.definition for tool in self.tools.values() if tool.is_listed]
        self.running: Counter[str] = Counter()

    async def on_list_tools(
        self,
        context: MiddlewareContext[ListToolsRequest],
        call_next: CallNext[ListToolsRequest, Sequence[Tool]],
    ) -> Sequence[Tool]:
        """Leaves out the tools and the indexes that the caller may not use."""
        rights = current_rights()
        indexes = list(filter(rights.has, self.index_names))
        may_write = any(map(rights.writable_sources, indexes))
        return [
            _with_index_choices(tool, indexes)
            for tool in await call_next(context)
            if may_write or (tool.annotations and tool.annotations.read_only_hint)
        ]

    async def on_call_tool(
        self,
        context: MiddlewareContext[CallToolRequestParams],
        call_next: CallNext[CallToolRequestParams, ToolResult],
    ) -> ToolResult:
        name = context.message.name if context.message.name in self.tools else "unknown"
        arguments = context.message.arguments or {}
        started, outcome = time.perf_counter(), "ok"
        logged.set({"documents": [], "sources": []})
        try:
            return await self._run(name, arguments)
        except asyncio.CancelledError:
            outcome = "cancelled"
            raise
        except Exception as error:
            refusal = _refusal(error)
            outcome = refusal.outcome
            return ToolResult(str(refusal), is_error=True)
        finally:
            seconds = time.perf_counter() - started
            metrics.CALLS.labels(name, outcome).inc()
            metrics.SECONDS.labels(name).observe(seconds)
            token = get_access_token()
            line: dict[str, Any] = {
                "caller": caller_name(token),
                "subject": token and token.subject,
                "tool": name,
                "index": self._index(name, arguments),
                **logged.get(),
                "outcome": outcome,
                "seconds": round(seconds, 3),
            }
            log.info("call", extra=line)

    def _index(self, name: str, arguments: dict[str, Any]) -> str | None:
        if named := str(arguments.get("index") or "")[:100]:
            return named
        takes_one = name in self.tools and "index" in self.tools[name].definition.parameters["properties"]
        return next(filter(current_rights().has, self.index_names), None) if takes_one else None

    async def _run(self, name: str, given: dict[str, Any]) -> ToolResult:
        tool = self._admit(name)
        known = tool.definition.parameters["properties"]
        # Clients inject arguments of their own, and send null for those they leave out.
        arguments = {key: value for key, value in given.items() if key in known and value is not None}
        filters = [key for key in given.keys() - known.keys() if given[key] and LIKE_A_FILTER.search(key)]
        if filters and "exclude_path" in known:
            raise Refusal(
                "invalid", f"{name} has no filter {min(filters)[:100]!r}. It takes: {', '.join(known)}."
            )
        self.running[name] += 1
        try:
            with metrics.IN_FLIGHT.labels(name).track_inprogress():
                # Not `call_next`, which looks the tool up again and logs a traceback for each refusal.
                result = await tool.definition.run(arguments)
        finally:
            self.running[name] -= 1
        if ignored := sorted(given.keys() - known.keys()):
            # One of them may be a misspelt filter.
            note = (
                f"Ignored arguments: {', '.join(ignored)[:200]}. {name} takes: {', '.join(known) or 'none'}."
            )
            result.content.append(TextContent(type="text", text=note))
        return result

    def _admit(self, name: str) -> StackTool:
        if not (tool := self.tools.get(name)):
            raise Refusal(
                "invalid",
                f"This stack offers only {', '.join(tool.name for tool in self.listed)}. "
                "rag_query needs spec.llm, and spec.mcp.readOnly removes the writing tools.",
            )
        scope = self.jwt.write_scope if self.jwt and tool.writes else None
        if scope and not ((token := get_access_token()) and scope in token.scopes):
            raise Forbidden(f'{name} needs a token with the scope "{scope}".')
        # Large calls that are queued do not count, or they would crowd out small ones.
        if self.running[name] - tool.budget.waiting >= tool.limit:
            raise Refusal("overloaded", f"The server is busy with {tool.limit} {name} calls. Try again soon.")
        return tool


def _describe(error: ValidationError) -> str:
    """Names each argument at fault, without quoting its value."""
    faults = (
        f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}" for fault in error.errors()[:5]
    )
    return f"Invalid arguments. {'. '.join(faults)}."


def _with_index_choices(tool: Tool, indexes: list[str]) -> Tool:
    properties = tool.parameters["properties"]
    if "index" not in properties:
        return tool
    index = properties["index"] | {"default": indexes[0], "description": f"One of: {', '.join(indexes)}"}
    parameters = tool.parameters | {"properties": properties | {"index": index}}
    return tool.model_copy(update={"parameters": parameters})
