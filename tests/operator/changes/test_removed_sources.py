"""A source that leaves the spec may only have been renamed or moved. Its successor comes first."""

import asyncio

import pytest

from testkit.rig import damage
from testkit.rig.backups import ON_A_VOLUME, ask, back_up, lose_everything, restored
from testkit.rig.rig import ARTICLES
from testkit.rig.scene import contents
from testkit.syncing import hybridrag

BOTH = [{"name": "documents"}, {"name": "archive"}]


def source(name, config_map="articles", **more):
    return {"name": name, "configMap": {"name": config_map}} | more


async def held(stack, index=None):
    return (await stack.client.index(index).count_by_source())[1]


def passages_embedded(rig):
    return [text for text in rig.ollama.embedded if "\n" in text]


@pytest.mark.parametrize("mistyped", ["missing", "empty"])
async def test_a_renamed_source_keeps_its_documents_until_the_new_one_has_them(simulated, mistyped):
    simulated.config_map("empty", {})
    stack = await simulated.apply(**simulated.direct, backup=ON_A_VOLUME | {"keep": 1}).ready()
    simulated.ollama.embedded.clear()

    stack.edit(sources=[source("handbook", mistyped)])
    await stack.until(lambda: stack.holds("Stalled"), 900)
    simulated.operator.crash()
    simulated.kube.patch(stack.resource, {"status": None})
    await asyncio.sleep(60)

    assert await held(stack) == {"articles": 3}
    [removed] = stack.status.removed_sources
    assert (removed.name, removed.documents, removed.waits_for) == ("articles", 3, ["handbook"])
    assert "holds 3 documents" in (await ask(stack, "backup")).message

    stack.edit(sources=[source("handbook")])
    assert await held(await stack.ready()) == {"handbook": 3} and not passages_embedded(simulated)
    assert not (await stack.at_rest()).status.removed_sources


@pytest.mark.parametrize("name", ["articles", "handbook"])
async def test_a_source_that_moves_to_another_index_takes_its_vectors_along(apply, models, rig, name):
    stack = await apply(indexes=BOTH, sources=[source("articles")]).ready()
    models.embedded.clear()
    stack.edit(sources=[source(name, "mistyped", index="archive")])
    await stack.until(lambda: "mistyped" in stack.message)
    await asyncio.sleep(3)
    assert await held(stack) == {"articles": 3}

    stack.edit(sources=[source(name, index="archive")])

    await stack.ready()
    assert (await held(stack), await held(stack, "archive"), models.embedded) == ({}, {name: 3}, [])


async def test_a_renamed_index_takes_the_vectors_of_its_sources_along(apply, models):
    stack = await apply(sources=[source("articles")]).ready()
    models.embedded.clear()
    stack.edit(indexes=BOTH[1:])
    assert (await held(await stack.ready()), models.embedded) == ({"articles": 3}, [])


async def test_a_removal_waits_for_no_source_that_was_failing_or_empty_before(simulated):
    simulated.config_map("other", {"ice.md": "Ice carves valleys."})
    simulated.config_map("empty", {})
    others = [source("failing", "other"), source("inbox", "empty")]
    stack = await simulated.apply(sources=[source("articles"), *others]).ready()
    simulated.kube.delete(simulated.kube.get("ConfigMap", "test", "other"))
    await stack.until(lambda: not stack.holds("SourcesFresh"))
    stack.edit(sources=others)
    assert await stack.until(lambda: stack.status.documents == 1) < 30


@pytest.mark.parametrize("mistyped", ["missing", "empty"])
async def test_a_rename_in_two_edits_keeps_the_documents_too(simulated, mistyped):
    simulated.config_map("empty", {})
    stack = await simulated.apply().ready()
    stack.edit(sources=[source("articles"), source("handbook", mistyped)])
    await asyncio.sleep(60)
    stack.edit(sources=[source("handbook", mistyped)])
    await asyncio.sleep(120)
    assert await held(stack) == {"articles": 3}


async def test_a_successor_with_far_fewer_documents_must_pass_the_guard(simulated):
    simulated.config_map("book", {f"{n}.md": f"Chapter {n}." for n in range(20)})
    stack = await simulated.apply(sources=[source("book", "book")]).ready()
    stack.edit(sources=[source("manual")])
    await stack.until(lambda: "set allowMassDelete" in stack.message)
    assert await held(stack) == {"book": 20, "manual": 3}
    stack.edit(sources=[source("manual", allowMassDelete=True)])
    assert await held(await stack.ready()) == {"manual": 3}


@pytest.mark.parametrize("place", [{"name": "handbook"}, {"name": "articles", "index": "archive"}], ids=str)
async def test_what_a_failing_successor_excludes_is_taken_down(simulated, place):
    stack = await simulated.apply(indexes=BOTH).ready()
    stack.edit(sources=[source("", "missing", exclude=["bees.md"], include=["tides.md", "docs/"]) | place])
    await asyncio.sleep(60)
    assert (await contents(stack)).keys() == ARTICLES.keys() - {"bees.md"}


@pytest.mark.parametrize("is_new_cluster", [False, True])
async def test_a_lost_index_does_not_get_back_what_the_spec_has_taken_down(simulated, is_new_cluster):
    simulated.config_map("empty", {})
    simulated.config_map("hr", {"pay.md": "Salaries."})
    inbox = source("inbox", "empty")
    stack = await simulated.apply(
        backup=ON_A_VOLUME, sources=[source("articles"), source("hr", "hr"), inbox]
    ).ready()
    await back_up(stack)
    stack.edit(sources=[source("articles", exclude=["bees.md"]), inbox])
    await stack.ready()

    if is_new_cluster:
        stack = await lose_everything(stack)
    else:
        await damage.delete_index(stack)

    assert (await restored(stack)).documents == 2 and await held(stack) == {"articles": 2}
    assert any(reason == "Restored" and "left out: hr. " in message for reason, message in stack.events)


async def test_a_lost_index_does_not_get_back_a_source_that_has_moved_to_another(simulated):
    stack = await simulated.apply(backup=ON_A_VOLUME, indexes=BOTH).ready()
    await back_up(stack)
    stack.edit(sources=[source("articles", index="archive")])
    await (await stack.ready()).at_rest()
    await stack.opensearch.indices.delete(index=stack.status.indexes[0].serving)
    assert (await restored(stack)).documents == 0


async def test_a_lost_index_gets_back_a_source_that_waits_for_its_successor(simulated):
    stack = await simulated.apply(backup=ON_A_VOLUME).ready()
    await back_up(stack)
    stack.edit(sources=[source("handbook", "missing")])
    await stack.until(lambda: stack.status.removed_sources)
    await stack.opensearch.indices.delete(index="test.demo.*")
    await asyncio.sleep(200)
    assert await held(stack) == {"articles": 3}


async def test_a_mass_delete_that_was_allowed_needs_no_second_leave_after_a_restore(simulated):
    simulated.config_map("book", {f"{n}.md": f"Chapter {n}." for n in range(40)})
    stack = await simulated.apply(
        backup=ON_A_VOLUME, sources=[source("book", "book", allowMassDelete=True)]
    ).ready()
    await back_up(stack)
    simulated.config_map("book", {"1.md": "Redacted."})
    await stack.until(lambda: stack.status.documents == 1)
    stack.edit(sources=[source("book", "book")])
    await damage.delete_index(await stack.ready())
    await restored(stack)
    assert await contents(stack) == {"1.md": "Redacted."}


async def test_a_restore_names_a_removed_source_and_brings_it_back_on_request(simulated):
    simulated.config_map("empty", {})
    inbox = source("inbox", "empty")
    stack = await simulated.apply(backup=ON_A_VOLUME, sources=[source("articles"), inbox]).ready()
    name = await back_up(stack)
    stack.edit(sources=[inbox])
    assert await held(await stack.ready()) == {}
    message = (await ask(stack, "restore", backup=name)).message
    assert ": 0 restored" in message and "left out: articles. " in message

    assert ": 3 restored" in (await ask(stack, "restore", backup=name, sources=["articles"])).message

    assert await held(await stack.at_rest()) == {"articles": 3}


async def test_a_removal_ends_once_a_small_source_that_was_edited_with_it_has_synced(simulated):
    simulated.config_map("book", {f"{n}.md": f"Chapter {n}." for n in range(25)})
    stack = await simulated.apply(sources=[source("book", "book"), source("articles")]).ready()
    stack.edit(sources=[source("articles", metadata={"team": "nature"})])
    assert await held(await stack.ready()) == {"articles": 3}


async def test_a_source_that_only_an_export_gave_stays_until_it_is_declared_and_removed(apply, tmp_path):
    first = await apply(sources=[source("articles")]).ready()
    assert not (await hybridrag(first.client, "export", "--output", tmp_path / "export.jsonl")).code
    stack = await apply().ready()

    assert not (await hybridrag(stack.client, "sync", tmp_path / "export.jsonl", has_operator=True)).code

    assert await held(await stack.at_rest()) == {"articles": 3}
    stack.edit(sources=[source("articles")])
    assert (await stack.ready()).status.sources[0].written == 0
    stack.edit(sources=[])
    assert await held(await stack.ready()) == {}


async def test_an_export_stays_in_an_index_that_its_source_is_not_declared_for(apply, tmp_path):
    stack = await apply(
        sources=[source("articles")], indexes=[{"name": "documents"}, {"name": "other"}]
    ).ready()
    assert not (await hybridrag(stack.client, "export", "--output", tmp_path / "export.jsonl")).code

    restore = await hybridrag(
        stack.client, "sync", tmp_path / "export.jsonl", "--index=other", has_operator=True
    )

    assert restore.code == 0 and 'does not declare the source "articles" for this index' in restore.err
    assert await (await stack.at_rest()).client.collection("other").count() == 3
