"""A pass reads records only after something has been written, and misses no damage for that."""

import asyncio
from collections import Counter

from testkit.double.routing import Refusal
from testkit.rig.healing import incident, set_up


async def requests_in(rig, seconds):
    seen, call = Counter(), rig.operator._call

    def counting(send, is_write, method, path):
        seen[path.rpartition("/")[2]] += 1
        return call(send, is_write, method, path)

    rig.operator._call = counting
    await asyncio.sleep(seconds)
    rig.operator._call = call
    return seen


async def delete_an_article(stack):
    [document] = await stack.client.collection().find("bees.md")
    await stack.client.collection().delete([document.key])


async def test_a_pass_at_rest_sends_no_search_but_the_test_query(simulated):
    await (await set_up(simulated)).at_rest()
    seen = await requests_in(simulated, 3000)
    passes = seen["version"]
    # The test query takes two. Everything is read again in one pass of thirty.
    assert 290 < passes < 310 and 2 * passes <= seen["_search"] < 2.4 * passes
    assert seen["docs"] < passes / 20


async def test_damage_is_noticed_on_a_cluster_that_keeps_its_statistics_to_itself(simulated, monkeypatch):
    router, refused = simulated.double._router, []

    async def refusing(request):
        if "/_nodes/stats/indices" in request.path:
            refused.append(request)
            raise Refusal(403, "security_exception", "no permissions")
        return await router(request)

    monkeypatch.setattr(simulated.double, "_router", refusing)
    stack = await (await set_up(simulated)).at_rest()
    async with incident(stack, "Documents"):
        await delete_an_article(stack)
    refused.clear()
    await asyncio.sleep(900)
    assert 2 <= len(refused) <= 4, "it asks again every five minutes"
