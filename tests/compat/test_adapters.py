"""Programs as they were written against the release, by its names alone."""

from dataclasses import replace
from unittest.mock import patch

import pytest
from hybridrag.client import Client
from hybridrag.collection import Collection
from hybridrag.config import Config
from hybridrag.endpoints import Endpoint
from hybridrag.layout import pipeline_settings, settings
from hybridrag.network import Http, http_options, tls
from hybridrag.sync.git import Repository
from hybridrag.sync.git_access import Access
from hybridrag.sync.urls import download_all
from hybridrag.writer import Writer, objection
from hybridrag_mcp.reading import Reading
from hybridrag_mcp.writing import Writing
from hybridrag_operator.findings import Drift, Needs
from hybridrag_operator.loop import Loop, World
from hybridrag_operator.runner import Outcome, observe
from hybridrag_operator.stack import Installation, Memory, Stack
from hybridrag_operator.steps.mcp import client_keys
from hybridrag_operator.summary import summarize
from hybridrag_operator.vault import KubeVault
from typer.testing import CliRunner

from hybridrag.documents.walk import Patterns
from hybridrag.engines import Engine
from hybridrag.engines.direct import Direct
from hybridrag.opensearch import connect, whole
from hybridrag.records import Document
from hybridrag.spec import Download, Git, Llm, Network
from hybridrag.sync.store import DirectStore
from hybridrag_cli import in_pod, plan, query
from hybridrag_operator.kube import Kube
from hybridrag_operator.steps import local_model, steps_for
from testkit.cache import ROOT
from testkit.rig import damage
from testkit.rig.healing import set_up
from testkit.rig.rig import NAMESPACE, on_double
from testkit.servers.web import serve

OWLS = Document(id="owls", title="Owls", body="A barn owl hunts voles.")


@pytest.fixture
async def released(stack):
    async with Client(config=stack.config, vault=lambda _: "unused") as client:
        yield client


async def test_a_collection_and_a_writer_are_made_from_a_client(released):
    collection = Collection(released, f"{released.collection().name}.1", is_alias=False)
    assert await Writer(collection, patience=5).write([OWLS], lambda _: None) == []
    await collection.refresh()
    assert [hit.id for hit in (await released.collection().search("owl")).hits] == ["owls"]
    assert [entry.id for entry in await DirectStore(released, None).listing(None)] == ["owls"]
    assert isinstance(released.collection(), Collection) and released.collection().client is released
    async with connect(released.config, vault=released.vault) as opensearch:
        assert whole(await opensearch.count(index=collection.name))["count"] == 1
    meta = await collection.meta()
    assert settings("a.1", meta)["index.knn"] == "true" and pipeline_settings("a.1", meta) == {}


async def test_a_programs_own_engine_is_used(released):
    class Counting(Engine):
        lanes, searches = 1, 0

        async def records(self, documents, embedder):
            return await Direct(self.client).records(documents, embedder)

        async def search(self, *arguments):
            self.searches += 1
            return await Direct(self.client).search(*arguments)

        async def complete(self, request, timeout):
            raise NotImplementedError

    engine = released.engines["Direct"] = Counting(released)
    await released.collection().write([OWLS])
    assert (await released.collection().search("owl")).hits[0].id == "owls" and engine.searches == 1


async def test_the_engines_follow_a_clients_own_endpoint(stack):
    class Watching(Client):
        asked = []

        def endpoint(self, model):
            self.asked.append(model.model)
            return super().endpoint(model)

    async with Watching(stack.config) as client:
        await client.collection().write([OWLS])
    assert client.asked == ["words"]


async def test_the_tools_are_methods(released):
    reading, writing = Reading(released), Writing(released)
    assert not (await writing.index_document("owls", OWLS.title, OWLS.body)).replaced
    assert (await reading.hybrid_search("owl")).hits[0].id == "owls"
    assert (await reading.get_document("owls")).body == OWLS.body
    assert (await reading.cluster_health()).indexes[0].documents == 1
    assert (await writing.delete_document("owls")).deleted


async def test_secrets_are_passed_as_a_vault(tmp_path):
    def vault(reference):
        return f"the-{reference.key}"

    llm, network = Llm(url="http://llm", model="m", api_key_secret={"name": "llm"}), Network()
    assert Endpoint(llm, Http(), network, vault=vault).api_key == "the-apiKey"
    assert http_options("http://llm", network, vault=vault)["verify"] is tls(vault=vault)
    http = Http()
    assert http.to("http://llm", network, vault=vault) is http.to("http://llm", network, vault)
    await http.close()
    git = Git(url="https://git.example.com/docs", secret={"name": "git"})
    assert Access(git, network, vault=vault, scratch=tmp_path).secrets == ["the-password"]
    assert Repository(git, network, vault=vault, scratch=tmp_path).tree == tmp_path / "tree"


async def test_files_are_downloaded_through_a_client(tmp_path):
    with serve(lambda *_: (200, {"Content-Type": "text/plain"}, b"Hello")) as url:
        async with Client(Config(name="a", namespace="b", spec={})) as client:
            listing = await download_all(client, [Download(url=f"{url}/a.txt")], Patterns(), tmp_path)
    assert [file.location.read_text() for file in listing.files] == ["Hello"]


def test_a_constant_that_is_set_on_a_moved_module_takes_effect_until_it_is_undone():
    with patch("hybridrag.writer.MAX_ID_BYTES", 2):
        assert "an id has 1 to 2" in objection(OWLS, None)
    assert objection(OWLS, None) is None


def test_commands_that_shared_a_file_are_still_a_group():
    checked = CliRunner().invoke(plan.app, ["validate", str(ROOT / "examples/minimal.yaml")])
    assert checked.exit_code == 0 and "is valid" in checked.output
    for group, command in [(query, "search"), (query, "ask"), (in_pod, "relay"), (in_pod, "sync-source")]:
        assert CliRunner().invoke(group.app, [command, "--help"]).exit_code == 0


def released_stack(rig, stack):
    kube = Kube(rig.kube.send, NAMESPACE)
    given = stack.resource, stack.client, kube, KubeVault(kube), Installation("hybridrag:test", "system")
    return Stack(*given, Memory(llm_proof=stack.status.llm_proof), stack.status)


@pytest.mark.parametrize("engine", ["Pipelines", "Direct"])
async def test_the_steps_fill_in_the_fields_of_a_stack(engine):
    async with on_double() as rig:
        running = await set_up(rig, **(rig.direct if engine == "Direct" else {}))
        stack = released_stack(rig, running)
        with pytest.raises(Needs):
            stack.catalogue  # noqa: B018
        steps = steps_for(stack.spec)
        assert list(steps) == [*(step.name for step in running.status.steps[:-1]), "Dashboards", "Checks"]
        assert [finding for step in steps.values() for finding in await observe(step, stack)] == []

        assert stack.serving == ["documents"] and stack.report["documents"] == 4 and len(stack.models) == 1
        assert stack.answering and stack.synced and stack.mcp_available and stack.searching
        assert "indexes" in stack.memory.verdicts and client_keys(stack) == []
        status, _ = summarize(stack, dict.fromkeys(steps, Outcome("InSync")), {})
        assert status.conditions == running.status.conditions
        assert await observe(steps["Checks"], replace(stack, serving=[])) == [Needs("Index")]


async def test_a_local_model_is_observed_on_its_own():
    async with on_double() as rig:
        running = await set_up(rig)
        await rig.operator.stop()
        stack = released_stack(rig, running)
        await observe(steps_for(stack.spec)["OpenSearch"], stack)
        stack.ml_configured = True
        embedder = stack.lineages["documents"].serving.meta.embedder
        assert [finding async for finding in local_model.observe(stack, embedder)] == []
        [model] = (await stack.inventory()).of(stack.ml.group_of(embedder))
        assert model.whole and stack.models[embedder.weights].id == model.id

        await damage.undeploy(running)
        [finding] = [finding async for finding in local_model.observe(replace(stack), embedder)]
        assert isinstance(finding, Drift) and "gives no vector" in finding.message
        loop = Loop(World(rig.kube.send, stack.operator), running.resource)
        assert isinstance(loop.vault, KubeVault) and loop.memory.verdicts == {}
