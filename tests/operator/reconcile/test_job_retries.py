"""The loop spaces out the attempts of every Job, and tries at once when the cause may be gone."""

import asyncio
import time
from itertools import pairwise

import pytest

from hybridrag.errors import Unavailable
from hybridrag.jobs import run
from testkit.rig.healing import set_up
from testkit.rig.rig import ARTICLES


def failing(monkeypatch, kind):
    """Makes every Job of this kind fail, and gives the times at which they ran."""
    times = []

    async def fail(job, task):
        times.append(time.time())
        raise Unavailable("It is away.")

    monkeypatch.setitem(run.WORK, kind, fail)
    return times


@pytest.mark.parametrize(
    ("kind", "first", "longest"), [("sync", 10, 300), ("embed", 2, 60), ("list", 30, 900)]
)
async def test_the_pause_doubles_up_to_a_limit(simulated, monkeypatch, kind, first, longest):
    times = failing(monkeypatch, kind)
    backup = {"volume": {"claimName": "backups"}, "schedule": "0 0 29 2 *", "restore": False}
    simulated.apply(**simulated.direct, backup=backup if kind == "list" else None)
    while len(times) < 8:
        await asyncio.sleep(10)
    pauses = [later - earlier for earlier, later in pairwise(times[:8])]
    assert pauses == pytest.approx([min(first * 2**n, longest) + 2 for n in range(7)], abs=2)


async def test_a_failing_source_is_synced_at_once_when_its_files_change(simulated, monkeypatch):
    stack = await set_up(simulated, **simulated.direct)
    with monkeypatch.context() as patch:
        times = failing(patch, "sync")
        simulated.config_map("articles", ARTICLES | {"a.md": "First."})
        await stack.until(lambda: len(times) == 6, timeout=900)
        await asyncio.sleep(5)
    simulated.config_map("articles", ARTICLES | {"a.md": "Second."})
    assert await stack.until(lambda: stack.holds("SourcesFresh")) < 20
    assert "RemedyFailed" not in dict(stack.events)


async def test_a_sync_job_that_is_deleted_by_hand_is_started_again_and_is_no_failure(simulated, monkeypatch):
    stack = await set_up(simulated, **simulated.direct)
    with monkeypatch.context() as patch:
        patch.setitem(run.WORK, "sync", lambda *_: asyncio.Future())
        simulated.config_map("articles", ARTICLES | {"a.md": "New."})
        await stack.until(lambda: simulated.kube.all("Job"))
        await asyncio.sleep(30)
    simulated.kube.delete(*simulated.kube.all("Job"))
    assert await stack.until(lambda: stack.status.documents == len(ARTICLES) + 2) < 20
    assert all(status.holds("SourcesFresh") for status in stack.statuses if status.holds("Ready"))
