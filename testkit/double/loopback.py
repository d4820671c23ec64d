"""A double on a real port, for a client in another process."""

from contextlib import asynccontextmanager

from aiohttp import web


@asynccontextmanager
async def serve(double, port=0):
    """Gives the URL."""
    runner = web.ServerRunner(web.Server(double.handle, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
