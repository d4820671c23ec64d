"""A Kubernetes Service, as kube-proxy makes it: each connection goes to a pod that is chosen by chance."""

import asyncio
import random
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit


@asynccontextmanager
async def service(pods):
    """Gives its URL. `pods` is a list of loopback URLs, which may change meanwhile."""
    chance, connections = random.Random(0), set()

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**18):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def connect(reader, writer):
        connections.add(asyncio.current_task())
        try:
            pod_reader, pod_writer = await asyncio.open_connection(
                "127.0.0.1", urlsplit(chance.choice(pods)).port
            )
            await asyncio.gather(pipe(reader, pod_writer), pipe(pod_reader, writer))
        except (OSError, asyncio.CancelledError):
            writer.close()
        connections.discard(asyncio.current_task())

    server = await asyncio.start_server(connect, "127.0.0.1")
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        for connection in connections:
            connection.cancel()
