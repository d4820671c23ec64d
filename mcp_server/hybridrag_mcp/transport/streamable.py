"""Streamable HTTP with no state between requests, so that any replica can take any of them."""

import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
from fastmcp import FastMCP
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from hybridrag_mcp.access.sign_in import AFTER_SIGN_IN
from hybridrag_mcp.tools.registry import TOOLS

SLOW_TOOLS = tuple(tool.name for tool in TOOLS if tool.is_slow)
PEEK_BYTES = 256_000
SESSION = "mcp-session-id"


def _parsed(body: bytes) -> tuple[Any, Any, dict[str, Any]]:
    """Returns a message's method, id and parameters. A malformed one is left for the SDK to report."""
    try:
        message = json.loads(body)
        return message["method"], message.get("id"), dict(message.get("params", {}))
    except (ValueError, KeyError, TypeError, RecursionError):
        return None, None, {}


class Streamable:
    """Replies in plain JSON, which is cheaper, except to slow calls: an event stream carries their progress.

    Before protocol 2026-07-28 a client cancels by a request of its own, which a stateless server cannot
    connect with the call. So each client gets a session id. It is stored nowhere, and only serves to tell
    one client's request ids from another's.
    """

    def __init__(self, server: FastMCP[None]) -> None:
        self.plain = server.http_app(
            "/mcp", stateless_http=True, json_response=True, middleware=AFTER_SIGN_IN
        )
        self.streaming = server.http_app("/mcp", stateless_http=True, middleware=AFTER_SIGN_IN)
        self.cancellable: dict[tuple[str | None, ...], anyio.CancelScope] = {}

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        async with self.plain.lifespan(self.plain), self.streaming.lifespan(self.streaming):
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if not (body := await _start_of_body(receive)):
            return None
        unread = [body]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        method, id, params = _parsed(body["body"])
        client = headers.get("authorization"), headers.get(SESSION)
        if method == "initialize":
            return await self.plain(scope, replay, _with_session(send))
        if method == "notifications/cancelled" and SESSION in headers:
            if call := self.cancellable.get((*client, repr(params.get("requestId")))):
                call.cancel()
        elif body["more_body"] or params.get("name") in SLOW_TOOLS:
            return await self._until_cancelled((*client, repr(id)), scope, replay, send)
        return await self.plain(scope, replay, send)

    async def _until_cancelled(
        self, key: tuple[str | None, ...], scope: Scope, receive: Receive, send: Send
    ) -> None:
        ending: list[Message] = [{"type": "http.response.start", "status": 202, "headers": []}]
        ending.append({"type": "http.response.body"})

        async def track(message: Message) -> None:
            await send(message)
            if not message.get("more_body"):
                ending.pop(0)

        with anyio.CancelScope() as self.cancellable[key]:
            try:
                return await self.streaming(scope, receive, track)
            finally:
                self.cancellable.pop(key, None)
        for message in ending:
            await send(message)
        return None


async def _start_of_body(receive: Receive) -> Message | None:
    """Reads about the first PEEK_BYTES of the request. Returns None if the client has disconnected."""
    body, more = b"", True
    while more and len(body) <= PEEK_BYTES:
        message = await receive()
        if message["type"] == "http.disconnect":
            return None
        body, more = body + message.get("body", b""), message.get("more_body", False)
    return {"type": "http.request", "body": body, "more_body": more}


def _with_session(send: Send) -> Send:
    async def respond(message: Message) -> None:
        if message.get("status") == 200:
            MutableHeaders(scope=message)[SESSION] = secrets.token_hex(16)
        await send(message)

    return respond
