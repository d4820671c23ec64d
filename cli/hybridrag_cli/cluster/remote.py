"""Calls to a stack's MCP server."""

import asyncio
import contextlib
import json
import logging
import re
import sys
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import typer

from hybridrag.errors import HybridRagError, InvalidInput, Unavailable
from hybridrag_cli.local.find import find, is_local
from hybridrag_cli.output import CONTROL

if TYPE_CHECKING:
    from fastmcp import Client
    from mcp.shared.dispatcher import ProgressFnT


@dataclass(frozen=True)
class Session:
    """An open session with the server."""

    client: "Client[Any]"
    refusals: dict[str, str] = field(default_factory=dict)
    """Why not, for tools that are known to be missing."""

    async def call(
        self, tool: str, arguments: dict[str, Any], progress: "ProgressFnT | None" = None
    ) -> dict[str, Any]:
        if tool in self.refusals:
            raise InvalidInput(self.refusals[tool])
        given = {name: value for name, value in arguments.items() if value is not None}
        result = await self.client.call_tool_mcp(tool, given, progress_handler=progress)
        if result.is_error:
            raise HybridRagError(" ".join(getattr(block, "text", "") for block in result.content))
        return dict(result.structured_content or {})


@dataclass(frozen=True)
class Remote:
    """The server that the user named: a stack in the cluster, a URL, or else a local stack."""

    stack: str | None
    namespace: str | None
    context: str | None
    url: str | None
    token: str | None

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[Session]:
        with contextlib.ExitStack() as held:
            url, token, refusals = self.url, self.token, {}
            if self.stack and not is_local(self.stack, self.namespace, self.context):
                from hybridrag_cli.cluster.forward import StackInCluster

                stack = StackInCluster(self.stack, self.namespace, self.context)
                token = token or stack.token()
                url = held.enter_context(stack.forwarded())
            elif self.stack or (not url and is_local(None, self.namespace, self.context)):
                local = find(self.stack, "name the server: --stack NAME, or --url with --token")
                url, token = local.run.config.mcp_url, local.token() if token is None else token
                refusals = local.refusals()
            if not (url and token):
                raise InvalidInput("Name the server: --stack NAME, or --url with --token.")
            async with _connect(url, token.strip()) as client:
                yield Session(client, refusals)


@contextlib.asynccontextmanager
async def _connect(url: str, token: str) -> AsyncIterator["Client[Any]"]:
    import httpx2
    from fastmcp import Client
    from fastmcp.client.transports import StreamableHttpTransport
    from mcp import MCPError

    if not re.match("https?://", url):
        raise InvalidInput("--url must start with http:// or https://.")
    if not re.fullmatch("[!-~]+", token):
        raise InvalidInput("A token is one word of ASCII. If the Secret holds several, pass one of them.")
    url = re.sub("(/mcp|/sse)?/*$", "", url, count=1) + "/mcp"
    refusals: list[int] = []
    # The MCP client warns of each call to a tool that assistants are not offered.
    logging.getLogger("client").setLevel(logging.ERROR)

    async def note(response: httpx2.Response) -> None:
        """Records the HTTP status, which the MCP client's errors leave out."""
        if response.is_error:
            refusals.append(response.status_code)

    def http(*_: Any, **options: Any) -> httpx2.AsyncClient:
        # A proxy in the environment cannot reach this machine's loopback.
        local = httpx2.URL(url).host in ("127.0.0.1", "localhost")
        options["timeout"] = httpx2.Timeout(30, read=300)
        return httpx2.AsyncClient(**options, trust_env=not local, event_hooks={"response": [note]})

    try:
        async with Client(StreamableHttpTransport(url, auth=token, httpx_client_factory=http)) as client:
            yield client
    except (MCPError, RuntimeError, httpx2.HTTPError) as error:
        if 401 in refusals:
            raise InvalidInput(
                "The server refused the token. Check --token, or the stack's Secret."
            ) from None
        cause = f"it answered {refusals[-1]}" if refusals else str(error).rstrip(".")
        raise Unavailable(f"The MCP server at {url} cannot be used: {cause}.") from None


def call_tool(remote: Remote, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Calls one tool, and prints its progress and any warning on standard error."""

    async def report(progress: float, total: float | None, message: str | None) -> None:
        if sys.stderr.isatty():
            typer.secho(CONTROL.sub("", f"{message}…"), dim=True, err=True)

    async def call() -> dict[str, Any]:
        async with remote.session() as session:
            return await session.call(tool, arguments, report)

    try:
        json.dumps(arguments, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InvalidInput("An argument is not valid UTF-8. Check the terminal's encoding.") from None
    result = asyncio.run(call())
    for missing, others in result.get("searched_instead", {}).items():
        taken = "its words" if missing.startswith('"') else ", ".join(others)
        note = f"Nothing matches {missing}, so the search was for {taken}."
        print(CONTROL.sub("", f"hybridrag: {note}"), file=sys.stderr)
    if result.get("warning"):
        print(f"hybridrag: {result['warning']}", file=sys.stderr)
    return result
