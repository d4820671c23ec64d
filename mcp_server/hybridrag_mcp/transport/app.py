"""Routes requests to both MCP transports and the page, on one port, with or without a proxy's path prefix."""

from urllib.parse import unquote, urlsplit

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Router
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hybridrag.api.client import Client
from hybridrag_mcp.access.sign_in import AFTER_SIGN_IN
from hybridrag_mcp.middleware import ToolMiddleware
from hybridrag_mcp.page.routes import page_routes
from hybridrag_mcp.server import build
from hybridrag_mcp.transport.streamable import Streamable

LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)


async def _metrics(scope: Scope, receive: Receive, send: Send) -> None:
    await Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)(scope, receive, send)


class App:
    """The ASGI application of one stack's server."""

    def __init__(self, client: Client) -> None:
        self.calls = ToolMiddleware(client)
        self.draining = False
        self.public_url = client.spec.mcp.public_url
        self.prefix = unquote(urlsplit(self.public_url or "").path).rstrip("/")
        server = build(client, self.calls)
        streamable = Streamable(server)
        self.lifespan = Router(lifespan=streamable.lifespan)
        sse = server.http_app("/sse", transport="sse", middleware=AFTER_SIGN_IN)
        self.routes: dict[str, ASGIApp] = {
            "/mcp": streamable,
            "/sse": sse,
            "/messages": sse,
            "/healthz": PlainTextResponse("ok"),
            "/metrics": _metrics,
        }
        self.page = page_routes(self.prefix) if client.spec.mcp.page else {}
        assert server.auth
        for transport in ("/mcp", "/sse"):
            discovery = server.auth.get_well_known_routes(transport)
            self.routes |= {unquote(route.path): route.app for route in discovery}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.lifespan(scope, receive, send)

        async def respond(message: Message) -> None:
            if self.draining and message["type"] == "http.response.start":
                MutableHeaders(scope=message)["connection"] = "close"
            await send(message)

        path = scope["path"].rstrip("/")
        # SSE tells every client to post under the prefix, also one that came in by a port-forward.
        path = path if path in self.routes or path in self.page else path.removeprefix(self.prefix)
        if path in self.page and scope["method"] in ("GET", "HEAD"):
            return await self.page[path](scope, receive, respond)
        app = self.routes.get(path) or PlainTextResponse("MCP is at /mcp, and over SSE at /sse.", 404)
        if not self._allows_origin(Headers(scope=scope).get("origin")):
            app = PlainTextResponse("This Origin is not allowed. See spec.mcp.publicUrl.", 403)
        if path == "/messages":
            path = "/messages/"
        return await app({**scope, "root_path": self.prefix, "path": self.prefix + path}, receive, respond)

    def _allows_origin(self, origin: str | None) -> bool:
        """Allows loopback and `publicUrl`. Host cannot be trusted: DNS rebinding controls that too."""
        if origin is None:
            return True
        try:
            claimed = _origin(origin)
        except ValueError:
            return False
        return claimed[1] in LOOPBACK or bool(self.public_url and claimed == _origin(self.public_url))
