"""Edits and events that look like a new model, or hide one."""

import asyncio

from hybridrag import Document
from testkit.double.loopback import serve
from testkit.rig.scene import NOTES, Models, index_names, serving


async def test_new_address_fusion_llm_and_replicas_embed_nothing_again(rig, stack, models):
    moved = Models()
    async with serve(moved) as moved.url:
        llm = {"url": rig.ollama_url, "model": "chat"}
        stack.edit(retrieval={"fusion": "rrf"}, llm=llm, mcp={"replicas": 2}, **moved.spec("first-64"))
        await stack.ready()
        assert not models.embedded + moved.embedded
        assert await index_names(stack) == [f"{stack.alias}.1"]
        await stack.client.collection().write([Document(id="new", title="Birds", body="Wrens sing.")])
    assert (len(models.embedded), len(moved.embedded)) == (0, 1)


async def test_old_index_follows_a_model_that_moves_during_a_rollout(apply):
    first, moved = Models(), Models()
    async with serve(first) as first.url:
        first.open.set()
        stack = await apply(**first.spec("slow-64")).ready()
        await stack.client.collection().write(NOTES)
    async with serve(moved) as moved.url:
        stack.edit(retrieval={"passageWords": 20}, **moved.spec("slow-64"))
        await stack.until(lambda: "0 of 22 documents" in stack.message)
        assert not (await stack.client.collection().search("kittens")).warning
        moved.open.set()
        assert serving(await stack.ready()).endswith(".2")


async def test_model_swapped_behind_its_name_is_reported_and_a_new_version_embeds_again(stack, models):
    models.weights = "retrained"
    await stack.until(lambda: stack.holds("Stalled"))
    assert '"first-64" is not the one that embedded the documents' in stack.message
    assert not models.embedded

    seen = len(stack.statuses)
    stack.edit(embedding={"version": "2"})
    assert serving(await stack.ready()).endswith(".2")
    assert len(models.embedded) == len(NOTES)
    # A stall would fail the GitOps sync that brings the cure.
    assert not any(s.holds("Stalled") and s.observed_generation == 2 for s in stack.statuses[seen:])


async def test_address_with_another_model_under_the_same_name_is_not_taken_into_use(stack, models):
    other = Models()
    other.weights = "different"
    async with serve(other) as other.url:
        stack.edit(**other.spec("first-64"))
        await stack.until(lambda: stack.holds("Stalled"))
        await asyncio.sleep(1)
        assert (await stack.client.index().meta()).embedder.url == models.url
