"""Under simulated time, so the seconds are exact."""

import time

import httpx
import pytest

from hybridrag.errors import Unavailable
from hybridrag.records import Document
from testkit.double.routing import Refusal
from testkit.rig.rig import on_double

DOCUMENTS = [Document(id=f"d{n}", body=f"Text {n}.") for n in range(40)]


@pytest.fixture
async def stack():
    async with on_double() as rig:
        stack = await rig.apply(**rig.direct).ready()
        await rig.operator.stop()
        yield stack


def refuse(stack, status, seconds, **headers):
    """The embedding server refuses for so long. Gives the times of the requests, counted from now."""
    ollama, started, times = stack.rig.ollama, time.time(), []
    answer = ollama.handle_async_request

    async def handle(request):
        times.append(time.time() - started)
        return httpx.Response(status, headers=headers) if times[-1] < seconds else await answer(request)

    ollama.handle_async_request = handle
    return times


async def test_no_lane_asks_again_before_retry_after(stack):
    times = refuse(stack, 429, 40, **{"Retry-After": "40"})
    assert not await stack.client.collection().write(DOCUMENTS)
    assert not [moment for moment in times if 1 < moment < 40]
    assert len([moment for moment in times if moment < 40]) <= stack.client.index().concurrency


@pytest.mark.parametrize("count", [1, 40])
async def test_a_retry_after_beyond_the_patience_ends_the_write_at_once(stack, count):
    started, _ = time.time(), refuse(stack, 429, 3600, **{"Retry-After": "3600"})
    with pytest.raises(Unavailable, match="429"):
        await stack.client.collection().write(DOCUMENTS[:count])
    assert time.time() - started < 5


@pytest.mark.parametrize("status", [401, 403, 404])
async def test_a_wrong_key_or_model_is_not_retried_for_long(stack, status):
    times = refuse(stack, status, 3600)
    with pytest.raises(Unavailable, match=r"apiKeySecret|no model"):
        await stack.client.collection().write(DOCUMENTS)
    assert times[-1] < 5


async def test_a_login_that_opensearch_refuses_is_not_retried_for_long(stack, monkeypatch):
    def forbid(*_):
        raise Refusal(403, "security_exception", "no permissions for [indices:data/write/bulk]")

    monkeypatch.setattr(stack.rig.double.records, "_writable", forbid)
    started = time.time()
    with pytest.raises(Unavailable, match="no permissions"):
        await stack.client.collection().write(DOCUMENTS)
    assert time.time() - started < 5


async def test_a_passing_fault_is_outlasted(stack):
    refuse(stack, 503, 100)
    assert not await stack.client.collection().write(DOCUMENTS)
