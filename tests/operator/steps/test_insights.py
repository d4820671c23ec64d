import asyncio

import pytest

from hybridrag.insights.events import Event, insights_alias


async def store(stack, text, hours_ago=0):
    record = Event("search", "documents", text).record()
    record["time"] -= hours_ago * 3_600_000
    alias = insights_alias(stack.client.config)
    await stack.client.opensearch.index(index=alias, id=text, body=record, require_alias=True, refresh=True)


async def stored(stack):
    found = await stack.opensearch.search(index=insights_alias(stack.client.config))
    return sorted(hit["_id"] for hit in found["hits"]["hits"])


@pytest.mark.either_engine
async def test_the_index_follows_the_spec_and_is_repaired(stack):
    index = f"{insights_alias(stack.client.config)}.1"
    assert "Insights" not in [step.name for step in stack.status.steps]
    stack.edit(insights={"keep": "30d"})
    await store(await stack.ready(), "lost")
    repairs = stack.status.repairs
    await stack.opensearch.indices.delete(index=index)
    await stack.until(lambda: stack.status.repairs == repairs + 1)

    await store(await stack.ready(), "old", hours_ago=30)
    await store(stack, "new")
    stack.edit(insights={"keep": "1d"})
    assert await stored(await stack.at_rest()) == ["new"]

    stack.edit(insights=None)
    await stack.at_rest()
    assert index not in await stack.opensearch.indices.get(index=f"{stack.client.config.prefix}.*")
    assert (
        "Insights" not in [step.name for step in stack.status.steps] and stack.status.repairs == repairs + 1
    )


async def test_a_record_expires_within_an_hour_and_the_stack_stays_ready(simulated):
    simulated.operator.interval = 120
    stack = await simulated.apply(insights={"keep": "1h"}, llm=None, sources=[]).ready()
    await store(stack, "question")
    seen = len(stack.statuses)
    await asyncio.sleep(3500)
    assert await stored(stack) == ["question"]
    await asyncio.sleep(4000)
    assert await stored(stack) == [] and all(status.holds("Ready") for status in stack.statuses[seen:])
