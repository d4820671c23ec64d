"""Stacks on a real API server, for the commands that read a kubeconfig. No pod runs there."""

import asyncio
import contextlib
import json
from functools import partial

from kubernetes.aio import config

from hybridrag.api.client import Client
from hybridrag_operator.api.resource import API_VERSION, KIND, config_of
from hybridrag_operator.reconcile.loop import Loop, World
from hybridrag_operator.workloads.kubernetes import Installation, Kubernetes
from hybridrag_operator.workloads.kubernetes.client import Kube, sender


def manifest(name, spec):
    return {"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec}


@contextlib.asynccontextmanager
async def kube_of(apiserver):
    async with await config.new_client_from_config(str(apiserver.kubeconfig)) as api:
        yield Kube(sender(api), "default"), sender(api)


async def settle(apiserver, name, spec, documents=()):
    """Applies the stack, stores the documents, and runs its loop until only pods are missing."""

    async def until(check):
        while not check(loop.status):
            await asyncio.sleep(0.1)

    async with kube_of(apiserver) as (kube, send), asyncio.timeout(120):
        resource = await kube.apply(manifest(name, spec))
        loop = Loop(
            World(partial(Kubernetes.of, send, Installation("hybridrag:test", "system")), interval=0.5),
            resource,
        )
        running = asyncio.create_task(loop.run())
        await until(lambda s: any("pods of Deployment" in (step.message or "") for step in s.steps or ()))
        if documents:
            await until(lambda status: status.documents == 0)
            async with Client(config_of(resource), loop.secrets) as client:
                await client.collection().write(documents)
            await until(lambda status: status.documents == len(documents))
        await asyncio.sleep(0.5)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)


def versions(apiserver):
    found = json.loads(apiserver.kubectl("get", "hrs,all,secrets,configmaps,pvc", "--output=json"))
    return {item["metadata"]["uid"]: item["metadata"]["resourceVersion"] for item in found["items"]}
