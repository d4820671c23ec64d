"""How quickly the operator repairs a stack, and how quickly it builds one."""

import asyncio
import contextlib
import random
from collections.abc import AsyncIterator

from kubernetes.aio import config as kubeconfig

from bench.rig import Command, Rig, Skip, timed
from bench.rows import Rows, bounded, compared
from hybridrag.api.client import Client
from hybridrag.engines.pipelines import definitions
from hybridrag.engines.pipelines.definitions import hybrid_pipeline_name, ingest_pipeline_name
from hybridrag.engines.pipelines.ml_commons import MlCommons, registration
from hybridrag.index import layout
from hybridrag.records import Document
from hybridrag.runtime.config import Config
from hybridrag.search.request import SearchRequest
from hybridrag.values import Json
from hybridrag_operator.api.resource import API_VERSION, COMPONENT_LABEL, KIND
from hybridrag_operator.api.status import status_of
from hybridrag_operator.workloads.kubernetes.client import Kube, sender
from testkit.cluster import ARTICLES, Cluster
from testkit.provisioning import provision
from testkit.servers.apiserver import ApiServer, Etcd
from testkit.servers.opensearch import OpenSearch

PROBE_INTERVAL = 10
NOTICE = 15


@contextlib.asynccontextmanager
async def operator(rig: Rig) -> AsyncIterator[tuple[Kube, Command, ApiServer]]:
    """The operator's own process at its defaults, on a real API server with no kubelet."""
    with Etcd(rig.folder()) as etcd, ApiServer(rig.folder(), etcd) as server:
        server.install_crd()
        variables = {"KUBECONFIG": str(server.kubeconfig)}
        with Command(rig.folder(), ["operator", "--image=hybridrag"], variables) as process:
            async with await kubeconfig.new_client_from_config(str(server.kubeconfig)) as api:
                yield Kube(sender(api), "default"), process, server


async def create(kube: Kube, name: str, spec: Json) -> None:
    await kube.create({"apiVersion": API_VERSION, "kind": KIND, "metadata": {"name": name}, "spec": spec})


async def until(kube: Kube, name: str, *, ready: bool) -> None:
    async with asyncio.timeout(600):
        while status_of(await kube.get(KIND, name, watched=False) or {}).holds("Ready") != ready:
            await asyncio.sleep(0.1)


async def play_the_kubelet(kube: Kube, stacks: int) -> None:
    """A stack that waits for its MCP server is looked at more often than one that is Ready."""
    while len(deployments := await kube.find("Deployment", {COMPONENT_LABEL: "mcp"}, watched=False)) < stacks:
        await asyncio.sleep(2)
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
    for deployment in deployments:
        metadata = deployment["metadata"]
        if deployment["status"].get("observedGeneration") != metadata["generation"]:
            status = counts | {"observedGeneration": metadata["generation"]}
            await kube.patch("Deployment", f"{metadata['name']}/status", {"status": status})


async def repair(rig: Rig) -> Rows:
    spec = rig.with_archive | {"opensearch": {"external": {"url": rig.opensearch_url}}}
    async with (
        operator(rig) as (kube, _, _),
        rig.stack(rig.with_archive) as scripted,
        Client(Config(name="repaired", namespace="default", spec=spec)) as operated,
    ):
        await create(kube, "repaired", spec)
        await play_the_kubelet(kube, 1)
        await until(kube, "repaired", ready=True)
        embedder = layout.Embedder.of(operated.spec)

        async def damage(ml: MlCommons, delete: bool) -> str:
            [model] = (await ml.inventory()).of(ml.group_of(embedder))
            await (ml.delete_model(model) if delete else ml.undeploy(model.id))
            return model.id

        async def script(ml: MlCommons, model_id: str, delete: bool) -> None:
            if delete:
                model_id = await ml.register(ml.group_of(embedder), registration(embedder))
            await ml.deploy(model_id)
            index, opensearch = f"{scripted.index().name}.1", scripted.opensearch
            hybrid = definitions.hybrid_pipeline(scripted.spec.retrieval, model_id)
            await opensearch.search_pipeline.put(id=hybrid_pipeline_name(index), body=hybrid)
            ingest = definitions.ingest_pipeline(embedder, model_id)
            await opensearch.ingest.put_pipeline(id=ingest_pipeline_name(index), body=ingest)
            assert not (await scripted.index().retrieve(SearchRequest("test", 1))).query.fallback

        noticed: list[float] = []
        for fault, delete in (("an undeployed", False), ("a deleted", True)):
            ours: list[float] = []
            theirs: list[float] = []
            for _ in range(rig.rounds):
                ml = MlCommons(scripted.opensearch, "fixtures")
                model_id = await damage(ml, delete)
                with timed(theirs):
                    await script(ml, model_id, delete)
                await asyncio.sleep(random.uniform(0, PROBE_INTERVAL))
                await damage(MlCommons(operated.opensearch, operated.config.prefix), delete)
                with timed(noticed):
                    await until(kube, "repaired", ready=False)
                with timed(ours):
                    await until(kube, "repaired", ready=True)
            yield compared(
                f"Repair of {fault} model once noticed, against a script", ours, theirs, "s", at_most=1.2
            )
        yield bounded("Slowest notice of that damage", noticed, "s", NOTICE)


async def startup(rig: Rig) -> Rows:
    """On the cluster that `dev/up` left."""
    cluster = Cluster("hybridrag")
    if not cluster.kubeconfig.exists():
        raise Skip("it needs the cluster of dev/up")
    engine = rig.pipelines if cluster.inference == "Pipelines" else rig.direct
    articles = [Document(id=name, body=text) for name, text in ARTICLES["data"].items()]
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(rig.rounds):
        server = OpenSearch(rig.folder(), heap="1536m", is_timed=True)
        with timed(theirs):
            spec = engine | {"opensearch": {"external": {"url": server.start().url}}}
            config = Config(name="script", namespace="bench", spec=spec, models_address=rig.models_url)
            async with Client(config) as client:
                await provision(client)
                await client.index().write(articles)
        server.kill()
        with cluster.namespace() as namespace:
            namespace.apply(ARTICLES)
            with timed(ours):
                # The script proves no LLM either, and its JVM has none of the tests' short cuts.
                namespace.stack(llm=None, opensearch={"env": None})
                namespace.kubectl("wait", "hrs/demo", "--for=condition=Ready", "--timeout=10m")
        cluster.kubectl("wait", "--for=delete", f"namespace/{namespace.name}", "--timeout=5m")
    yield compared(f"Apply to Ready, `{cluster.inference}`, against a script", ours, theirs, "s", at_most=1.2)
