"""Runs the server, and shuts it down without failing a call."""

import asyncio
import gc
import logging
import socket

import uvicorn
from sse_starlette.sse import AppStatus

from hybridrag.api.client import Client
from hybridrag.runtime.logs import log_as_json
from hybridrag_mcp.transport.app import App

KEEP_ALIVE = 620
"""Seconds to keep an idle connection. Proxies keep theirs for less, so none is closed as they reuse it."""
DRAIN_SECONDS = 1.5
"""How long replies say `Connection: close` before the server stops, so that busy clients reconnect."""
GRACE = 60


class Server(uvicorn.Server):
    """A uvicorn server that lets the calls in flight finish before it stops."""

    def __init__(self, app: App, host: str, port: int) -> None:
        config = uvicorn.Config(
            app,
            host=host,
            port=port,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=GRACE,
        )
        super().__init__(config)
        self.app = app
        # By default a signal cuts every event stream at once, and with it the calls in flight.
        AppStatus.enable_automatic_graceful_drain = False

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.app.draining = True
        await asyncio.sleep(DRAIN_SECONDS)
        streams = asyncio.create_task(self._end_streams())
        await super().shutdown(sockets)
        streams.cancel()

    async def _end_streams(self) -> None:
        """Closes the event streams once no call is running. An idle one would stay open for ever."""
        quiet = 0
        while quiet < 5:
            await asyncio.sleep(0.1)
            quiet = 0 if self.app.calls.running.total() else quiet + 1
        AppStatus.should_exit = True
        await asyncio.sleep(2)
        for task in self.server_state.tasks:
            task.cancel()


async def serve(host: str, port: int, fd: int | None = None) -> None:
    log_as_json("hybridrag", "uvicorn.error")
    fastmcp = logging.getLogger("fastmcp")
    fastmcp.handlers, fastmcp.propagate = [], True
    async with Client.from_env() as client:
        server = Server(App(client), host, port)
        # Otherwise each full collection walks all that was imported, and every call in flight waits for it.
        gc.freeze()
        await server.serve(None if fd is None else [socket.socket(fileno=fd)])
