"""Real proxies for tests. Run as a program, in a pod, it serves all of them and prints what passes."""

import asyncio
import contextlib
import json
import os
import ssl
from urllib.parse import urlsplit

import aiohttp
from aiohttp import web


@contextlib.asynccontextmanager
async def reverse_proxy(upstream, *, tls=None, admits=lambda _: True, host="127.0.0.1", port=0):
    """Gives its port. The embedding model `M@N` is the upstream's M, cut to N dimensions."""

    async def relay(request):
        if not admits(request):
            return web.Response(status=401, text="<html>The proxy's own page</html>")
        body, dimensions = await request.read(), None
        if request.path == "/v1/embeddings" or request.path == "/api/show":
            asked = json.loads(body)
            model, _, dimensions = asked["model"].partition("@")
            body = json.dumps(asked | {"model": model})
        headers = {"Content-Type": request.headers.get("Content-Type", "application/json")}
        url = upstream + request.raw_path
        async with session.request(request.method, url, data=body or None, headers=headers) as reply:
            content = await reply.read()
        if dimensions and reply.ok and request.path == "/v1/embeddings":
            data = json.loads(content)["data"]
            cut = [item | {"embedding": item["embedding"][: int(dimensions)]} for item in data]
            return web.json_response({"data": cut})
        return web.Response(status=reply.status, body=content, content_type=reply.content_type)

    async with aiohttp.ClientSession() as session:
        runner = web.ServerRunner(web.Server(relay), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
        try:
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()


@contextlib.asynccontextmanager
async def forward_proxy(note, *, host="127.0.0.1", port=0):
    """Gives its port. It leads every name to loopback, and tells `note` the caller and the target."""

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()

    async def tunnel(reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target = head.decode().split()[:2]
        target = urlsplit(f"//{target}" if method == "CONNECT" else target)
        note(writer.get_extra_info("peername")[0], target.netloc)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target.port)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(head)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))

    with contextlib.closing(await asyncio.start_server(tunnel, host, port)) as server:
        yield server.sockets[0].getsockname()[1]


async def main():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain("/gateway/certificate")

    def has_login(request):
        return request.headers.get("Authorization") == os.environ["AUTHORIZATION"]

    async with (
        reverse_proxy(os.environ["OLLAMA"], tls=tls, port=8443),
        reverse_proxy(os.environ["OPENSEARCH"], tls=tls, admits=has_login, port=9243),
        forward_proxy(print, host="0.0.0.0", port=3128),
    ):
        await asyncio.Future()


if __name__ == "__main__":
    asyncio.run(main())
