"""The Lease's timing, in simulated time. test_processes.py has it on a real API server."""

import asyncio
import time

import pytest

from hybridrag_operator.process.lease import DURATION, GIVE_UP, NAME, RENEW, Lease
from hybridrag_operator.workloads.kubernetes.client import Kube, KubeError
from testkit.double.clock import simulated_time
from testkit.double.kubernetes import Kubernetes


@pytest.fixture
async def api():
    with simulated_time():
        yield Kubernetes(run_job=None)


async def holder(send):
    lease = Lease(Kube(send, "system"), "first")
    await lease.acquire()
    return asyncio.create_task(lease.keep())


async def test_a_holder_that_is_cut_off_stops_before_another_takes_over(api):
    async def send(*request):
        if cut_off:
            raise KubeError("no answer")
        return await api.send(*request)

    cut_off = False
    keeping = await holder(send)
    waiting = asyncio.create_task(Lease(Kube(api.send, "system"), "second").acquire())
    await asyncio.sleep(3 * DURATION)
    assert not keeping.done() and not waiting.done()
    cut_off, started = True, time.time()
    await keeping
    assert time.time() - started <= GIVE_UP and not waiting.done()
    await waiting
    assert time.time() - started <= DURATION + 2


async def test_a_short_absence_of_the_api_server_does_not_cost_the_lease(api):
    keeping = await holder(api.send)
    api.away = True
    await asyncio.sleep(GIVE_UP - RENEW)
    api.away = False
    await asyncio.sleep(DURATION)
    assert keeping.cancel()


async def test_a_holder_stops_as_soon_as_it_sees_another(api):
    keeping = await holder(api.send)
    api.patch(api.get("Lease", "system", NAME), {"spec": {"holderIdentity": "second"}})
    await asyncio.sleep(RENEW + 1)
    assert keeping.done()
