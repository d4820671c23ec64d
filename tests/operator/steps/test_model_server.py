"""The stack's own model server is deployed, pinned, grown and repaired."""

import asyncio
import re

import pytest

from hybridrag import Document
from hybridrag.models.names import DEFAULT, MULTILINGUAL, reference
from hybridrag_cli.commands.status import _lines
from testkit.rig.healing import finds
from testkit.rig.managed import NO_LOGIN, ManagedNode
from testkit.rig.rig import ARTICLES, NAMESPACE

NOTES = {f"{n}.md": f"# Note\n\nEntry {n} of the log." for n in range(400)}
RUSSIAN = "Каждому сотруднику положено двадцать восемь дней оплачиваемого отпуска в году."
ENGINES = pytest.mark.parametrize("inference", ["Direct", "Pipelines"])


def own(model="all-MiniLM-L12-v2", inference="Direct"):
    return {"inference": inference, "embedding": {"archive": None, "model": model}}


def deployment(rig):
    return rig.kube.get("Deployment", NAMESPACE, "demo-models")


def models(rig):
    return deployment(rig)["spec"]["template"]["spec"]["containers"][0]["args"][3:]


def pods(rig):
    return deployment(rig)["spec"]["replicas"]


def put_pod(rig, status):
    pod = deployment(rig)["spec"]["template"]
    metadata = pod["metadata"] | {"name": "old", "namespace": NAMESPACE}
    rig.kube.put({"kind": "Pod", "metadata": metadata, "spec": pod["spec"], "status": status})


async def test_direct_needs_no_other_server_and_a_deleted_one_is_made_again(simulated):
    stack = await simulated.apply(**own()).at_rest()
    assert models(simulated) == [reference(DEFAULT)] and not simulated.ollama.embedded
    assert stack.status.indexes[0].revision == reference(DEFAULT).partition("@")[2]
    for repairs, kind in enumerate(("Deployment", "Service", "NetworkPolicy"), 1):
        simulated.kube.delete(simulated.kube.get(kind, NAMESPACE, "demo-models"))
        await stack.until(lambda repairs=repairs: stack.status.repairs == repairs)
    assert await finds(await stack.ready(), "honey in wax cells") == "bees.md"


async def test_a_server_that_does_not_answer_shows_in_the_status_and_search_goes_on_by_keyword(simulated):
    stack = await simulated.apply(**own()).ready()
    simulated.own_models.running = False
    await stack.until(lambda: "The stack's model server at" in stack.message)
    results = await stack.client.collection().search("honey")
    assert results.keyword_only and results.hits[0].id == "bees.md"
    simulated.own_models.running = True
    await stack.ready()


async def test_a_stack_with_another_server_has_none_of_its_own(simulated):
    stack = await simulated.apply(**own()).ready()
    stack.edit(**simulated.direct)
    await stack.at_rest()
    assert not any(simulated.kube.get(kind, NAMESPACE, "demo-models") for kind in ("Deployment", "Service"))
    assert "ModelServer" not in [step.name for step in stack.status.steps] and not stack.status.repairs


async def test_the_managed_opensearch_takes_the_default_model_from_the_stacks_server(simulated):
    node = ManagedNode(simulated)
    stack = await simulated.apply(opensearch=NO_LOGIN, **own(inference="Pipelines")).ready()
    assert any(url.startswith("http://demo-models.test.svc:8080/") for url in node.server.ml.archives)
    assert len(simulated.own_models.embedded) == len(ARTICLES)
    assert await finds(stack, "honey in wax cells") == "bees.md"


async def test_pipelines_with_an_archive_syncs_while_the_server_does_not_answer(simulated):
    simulated.config_map("articles", NOTES)
    simulated.own_models.running = False
    stack = await simulated.apply().ready()
    assert not simulated.own_models.embedded and await finds(stack, "entry 399") == "399.md"


@ENGINES
async def test_a_model_stays_at_its_revision_until_its_version_changes(simulated, inference):
    server = simulated.own_models
    server.pins["acme/model"] = {"passage_prefix": "note: "}
    stack = await simulated.apply(**own("acme/model", inference)).at_rest()
    first, server.head = f"acme/model@{server.head}", "b" * 40
    assert models(simulated) == [first]

    stack.edit(retrieval={"passageWords": 20})
    await stack.at_rest()
    assert {model for model, _ in server.embedded} == {first}
    assert all(text.startswith("note: ") for _, text in server.embedded)

    stack.edit(embedding={"version": "2"})
    await stack.at_rest()
    assert (models(simulated), stack.status.indexes[0].revision) == ([f"acme/model@{'b' * 40}"], "b" * 40)
    stack.edit(embedding={"version": None})
    await stack.at_rest()
    assert (models(simulated), stack.status.repairs) == ([first], 0)
    assert await finds(stack, "honey in wax cells") == "bees.md"


@ENGINES
async def test_a_rollout_has_all_its_text_before_its_vectors_and_both_models_meanwhile(simulated, inference):
    simulated.config_map("articles", NOTES)
    stack = await simulated.apply(**own("acme/first", inference)).at_rest()
    simulated.own_models.seconds_per_passage = 1
    stack.edit(embedding={"model": MULTILINGUAL})
    await stack.until(lambda: "left" in stack.message)
    assert await stack.client.open(f"{stack.alias}.2", is_alias=False).count() == len(NOTES)
    assert models(simulated) == [f"--optional=acme/first@{'a' * 40}", reference(MULTILINGUAL)]
    assert not (await stack.client.collection().search("entry 7")).warning

    await stack.until(lambda: stack.status.indexes[0].serving.endswith(".2"))
    assert not (await stack.client.collection().search("entry 7")).warning
    await stack.at_rest()
    assert models(simulated) == [reference(MULTILINGUAL)] and not stack.status.repairs


async def test_pods_are_taken_for_a_backlog_and_for_a_rollout_and_given_back(simulated):
    stack = await simulated.apply(**own(), models={"maxReplicas": 3}).at_rest()
    simulated.own_models.seconds_per_passage = 4
    assert pods(simulated) == 1
    simulated.config_map("articles", ARTICLES | NOTES)
    await stack.until(lambda: pods(simulated) == 3)
    await stack.until(lambda: pods(simulated) == 1)
    assert not stack.status.vectors and [reason for reason, _ in stack.events] == ["Ready"]

    stack.edit(retrieval={"passageWords": 20})
    await stack.until(lambda: pods(simulated) == 3)
    await stack.until(lambda: pods(simulated) == 1)
    assert stack.status.indexes[0].serving.endswith(".2") and not stack.status.repairs


async def test_no_more_pods_are_taken_for_work_that_ml_commons_does(simulated):
    simulated.config_map("articles", NOTES)
    simulated.own_models.weights[DEFAULT] = "other"
    simulated.double.ml.seconds_per_text = 1
    stack = simulated.apply(models={"maxReplicas": 3})
    await stack.until(lambda: stack.status.vectors and stack.status.vectors[0].time_left)
    assert "model is not" in stack.status.vectors[0].detour
    await stack.at_rest()
    assert deployment(simulated)["metadata"]["generation"] == 1


async def test_a_model_that_moves_from_another_server_is_pinned_and_not_embedded_again(simulated):
    moving = simulated.direct["embedding"]["model"]
    stack = await simulated.apply(**simulated.direct).at_rest()
    name, first = reference(moving), stack.status.indexes[0].serving
    simulated.own_models.weights[name] = moving
    simulated.own_models.pins[name] = {"passage_prefix": "note: "}
    stack.edit(embedding={"url": None})
    await stack.at_rest()
    assert (stack.status.indexes[0].serving, models(simulated)) == (first, [f"{name}@{'a' * 40}"])
    assert not (await stack.client.index().meta()).embedder.before_passage


@pytest.mark.parametrize("change", [{"version": "2"}, {"model": "/models/other"}])
async def test_another_model_is_pinned_only_once_the_earlier_pod_has_gone(simulated, change):
    stack = await simulated.apply(**own("/models/mine"), models={"volume": {"claimName": "m"}}).at_rest()
    put_pod(simulated, {"conditions": [{"type": "Ready", "status": "True"}]})
    stack.edit(embedding=change)
    await stack.until(lambda: "is stopping" in stack.message)
    await asyncio.sleep(30)
    simulated.own_models.head = "b" * 40
    simulated.kube.delete(simulated.kube.get("Pod", NAMESPACE, "old"))
    await stack.at_rest()
    assert stack.status.indexes[0].revision == "b" * 40


async def test_a_model_that_cannot_be_loaded_stalls_the_stack_until_it_is_corrected(simulated):
    stack = await simulated.apply(**own("acme/misspelt")).at_rest()
    ended = {"exitCode": 1, "message": '{"level": "INFO"}\nhybridrag: The hub has no such model.\n'}
    crashing = {"ready": False, "state": {"waiting": {}}, "lastState": {"terminated": ended}}
    put_pod(simulated, {"containerStatuses": [crashing]})
    simulated.kube.patch(deployment(simulated), {"status": {"availableReplicas": 0}})
    await asyncio.sleep(30)
    assert stack.status.holds("Stalled")
    assert "cannot load its model. The hub has no such model. Check spec.embedding.model" in stack.message

    stack.edit(embedding={"model": "acme/model"})
    await stack.at_rest()
    assert [reason for reason, _ in stack.events].count("Stalled") == 1 and stack.status.holds("Ready")


async def test_a_rollouts_total_is_its_number_of_documents(simulated):
    simulated.config_map("articles", NOTES)
    stack, totals = await simulated.apply(**own()).at_rest(), set()
    simulated.own_models.seconds_per_passage = 4
    stack.edit(embedding={"model": MULTILINGUAL})
    while not stack.status.indexes[0].serving.endswith(".2"):
        totals.update(re.findall(r" of (\d+) documents", stack.message))
        await asyncio.sleep(1)
    assert totals == {str(len(NOTES))}


async def test_the_pods_pull_and_run_where_the_jobs_do_unless_they_are_told_otherwise(simulated):
    jobs = {"imagePullSecrets": [{"name": "registry"}], "nodeSelector": {"pool": "jobs"}}
    await simulated.apply(**own(), sync=jobs, models={"nodeSelector": {"pool": "models"}}).ready()
    pod = deployment(simulated)["spec"]["template"]["spec"]
    assert (pod["imagePullSecrets"], pod["nodeSelector"]) == ([{"name": "registry"}], {"pool": "models"})


async def test_a_label_as_the_default_models_version_embeds_again_without_the_catalogue(simulated):
    ManagedNode(simulated)
    stack = await simulated.apply(opensearch=NO_LOGIN, **own(inference="Pipelines")).ready()
    stack.edit(embedding={"version": "2"})
    await stack.at_rest()
    assert stack.status.indexes[0].serving.endswith(".2") and stack.status.indexes[0].revision


async def test_a_small_change_takes_no_more_pods(simulated):
    stack = await simulated.apply(**own(), models={"maxReplicas": 3}).at_rest()
    simulated.own_models.seconds_per_passage = 1
    generation = deployment(simulated)["metadata"]["generation"]
    simulated.config_map("articles", ARTICLES | dict(list(NOTES.items())[:8]))
    await stack.until(lambda: stack.status.documents == 11 and not stack.status.vectors)
    assert deployment(simulated)["metadata"]["generation"] == generation


async def test_extra_pods_that_never_start_leave_the_stack_ready(simulated):
    stack = await simulated.apply(**own(), models={"maxReplicas": 3}).at_rest()
    simulated.own_models.seconds_per_passage = 4
    simulated.config_map("articles", ARTICLES | NOTES)
    await stack.until(lambda: deployment(simulated)["status"]["replicas"] == 3)
    simulated.kube.patch(deployment(simulated), {"status": {"availableReplicas": 1}})
    await asyncio.sleep(30)
    assert pods(simulated) == 3 and [reason for reason, _ in stack.events] == ["Ready"]


async def test_the_pods_keep_their_models_while_opensearch_is_down(simulated):
    stack = await simulated.apply(**own("acme/model")).at_rest()
    before = deployment(simulated)
    simulated.double.kill()
    await asyncio.sleep(60)
    assert deployment(simulated) == before and stack.status.step == "OpenSearch"


@ENGINES
async def test_the_status_names_unread_languages_and_the_line_that_mends_it(simulated, inference):
    simulated.config_map("articles", ARTICLES | {f"{n}.md": f"{RUSSIAN} {n}" for n in range(3)})
    changes = own() if inference == "Direct" else {}
    stack = await simulated.apply(**changes).at_rest()
    message = stack.status.condition("LanguagesUnread").message
    assert 'all-MiniLM-L12-v2 does not read some languages of the index "documents" (ru 50%)' in message
    assert f"`embedding: {{model: {MULTILINGUAL}}}`" in message
    assert ("LanguagesUnread", message) in stack.events
    assert any(message in line for line in _lines("demo", stack.status, True))

    stack.edit(embedding={"archive": None, "model": MULTILINGUAL})
    await stack.at_rest()
    assert not stack.status.condition("LanguagesUnread")
    assert await finds(stack, "honey in wax cells") == "bees.md"

    simulated.own_models.running = False
    stack.edit(embedding={"model": "acme/all-MiniLM-misspelt"})
    await asyncio.sleep(30)
    assert not stack.status.condition("LanguagesUnread")


async def test_a_few_foreign_documents_and_tables_get_no_warning(simulated):
    stack = await simulated.apply(**own()).ready()
    english = [Document(id=f"en{n}", body=f"{ARTICLES['bees.md']} That was in year {n}.") for n in range(40)]
    tables = [Document(id=f"t{n}", body=f"SKU-{n}, Rossi, 2020-01-01, 45.00\n" * 9) for n in range(40)]
    russian = [Document(id=f"ru{n}", body=RUSSIAN) for n in range(4)]
    await stack.client.collection().write(english + tables + russian)
    await stack.until(lambda: stack.status.documents == 87)
    assert not stack.status.condition("LanguagesUnread")
