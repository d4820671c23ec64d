"""The operator's process: hold the Lease, watch, and serve health and metrics."""

import asyncio
import gc
import logging
import os
import signal
import sys
from functools import partial

import kopf
from aiohttp import web
from kubernetes.aio import client, config
from prometheus_client.aiohttp import make_aiohttp_handler

from hybridrag.errors import Unavailable
from hybridrag.runtime.logs import log_as_json
from hybridrag.values import Json
from hybridrag_operator.api.resource import API_VERSION
from hybridrag_operator.manifests import openshift
from hybridrag_operator.process import handlers
from hybridrag_operator.process.lease import Lease
from hybridrag_operator.reconcile.loop import World, add_stack
from hybridrag_operator.workloads.kubernetes import Installation, Kubernetes
from hybridrag_operator.workloads.kubernetes.client import Kube, KubeError, Send, sender

log = logging.getLogger(__name__)


async def run(
    operator: Installation, identity: str, namespaces: list[str], interval: float, host: str, port: int
) -> None:
    log_as_json("hybridrag_operator").addFilter(add_stack)
    # By default the collector would run several times in each pass, and find next to nothing.
    gc.set_threshold(20_000)
    # As a container's first process it would otherwise ignore SIGTERM while it stands by.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    # Without this, kopf names itself after its user, and a uid that OpenShift assigns may have no name.
    os.environ["POD_ID"] = identity
    try:
        config.load_incluster_config()
    except config.ConfigException:
        await config.load_kube_config()
    async with client.ApiClient() as api:
        send = sender(api)
        operator = operator._replace(is_openshift=await is_openshift(send))
        loops = handlers.Loops(World(partial(Kubernetes.of, send, operator), interval))
        lease = Lease(Kube(send, operator.namespace), identity)
        server = await _serve(loops, host, port)
        try:
            # kopf, with no right to scan, would never notice a CRD that is installed after it starts.
            await _wait_for(send, f"/apis/{API_VERSION}", "Waiting for the HybridRagStack CRD.")
            await lease.acquire()
            log.info("Holding the Lease; watching %s.", ", ".join(namespaces) or "all namespaces")
            await _lead(loops, lease, namespaces)
        finally:
            await server.cleanup()


async def _lead(loops: handlers.Loops, lease: Lease, namespaces: list[str]) -> None:
    """Runs the loops until a signal stops kopf, or the Lease is lost."""
    registry, settings = handlers.configure(loops)
    stop = asyncio.Event()
    watching = asyncio.create_task(
        kopf.operator(
            registry=registry,
            settings=settings,
            standalone=True,
            clusterwide=not namespaces,
            namespaces=namespaces,
            stop_flag=stop,
        )
    )
    keeping = asyncio.create_task(lease.keep())
    await asyncio.wait([watching, keeping], return_when=asyncio.FIRST_COMPLETED)
    await loops.close()
    lost = not keeping.cancel()
    stop.set()
    await lease.release()
    await watching
    if lost:
        raise Unavailable("The Lease could not be renewed, so this operator has stopped.")


async def is_openshift(send: Send) -> bool:
    """Waits for an answer, since a wrong guess would change every pod."""
    served = await _wait_for(send, "/apis", "Waiting to learn whether this is OpenShift.")
    return any(group["name"] == openshift.API_GROUP for group in served["groups"])


async def _wait_for(send: Send, path: str, meanwhile: str) -> Json:
    while True:
        try:
            return await send("GET", path, {}, None, "application/json")
        except KubeError as error:
            log.warning("%s %s", meanwhile, error)
            await asyncio.sleep(2)


async def _serve(loops: handlers.Loops, host: str, port: int) -> web.AppRunner:
    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok") if loops.alive else web.Response(status=503, text="a loop has stopped")

    application = web.Application()
    application.add_routes([web.get("/healthz", health), web.get("/metrics", make_aiohttp_handler())])
    server = web.AppRunner(application, access_log=None)
    await server.setup()
    await web.TCPSite(server, host, port).start()
    return server
