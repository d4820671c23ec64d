"""The server's life: it loads its models, listens, and ends after the requests that it has taken."""

import asyncio
import logging
import signal

from aiohttp import web

from hybridrag.errors import HybridRagError
from hybridrag.models import names
from hybridrag.models.server.app import Routes
from hybridrag.models.server.loading import load
from hybridrag.runtime.config import Config

log = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 2, 3600
DRAIN_SECONDS = 20
Address = tuple[str, int] | str
"""A host and a port, or the path of a Unix socket."""


async def serve(
    required: list[str], optional: list[str], config: Config | None, address: Address, threads: int
) -> None:
    """It listens only once it has tried every model, so that the pod which it replaces serves until then.

    If a required model cannot be loaded, it raises. An optional one is tried again, ever less often.
    """
    routes = Routes(threads)

    async def load_missing() -> None:
        for model in dict.fromkeys(map(names.reference, [*required, *optional])):
            if isinstance(routes.models.get(model, ""), str):
                try:
                    routes.models[model] = loaded = await load(model, config)
                    log.info("Loaded %s.", loaded.reference)
                except HybridRagError as error:
                    if model in map(names.reference, required):
                        raise
                    log.warning("%s", error)
                    routes.models[model] = str(error)

    async def keep_trying() -> None:
        pause = FIRST_RETRY_SECONDS
        while True:
            await asyncio.sleep(pause)
            await load_missing()
            pause = min(2 * pause, LONGEST_RETRY_SECONDS)

    await load_missing()
    runner = web.AppRunner(
        routes.application(), access_log=None, handler_cancellation=True, shutdown_timeout=DRAIN_SECONDS
    )
    await runner.setup()
    stopping, trying = asyncio.Event(), asyncio.create_task(keep_trying())
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    try:
        site = web.UnixSite(runner, address) if isinstance(address, str) else web.TCPSite(runner, *address)
        await site.start()
        log.info("Listening on %s, with %d threads.", site.name, threads)
        await stopping.wait()
    finally:
        trying.cancel()
        await runner.cleanup()
