"""A sync that cannot start, hangs or keeps failing is never silent."""

import asyncio

import pytest

from hybridrag.errors import Unavailable
from hybridrag.jobs.job import Job
from hybridrag.jobs.sync import _SourceSync
from hybridrag_mcp.tools.cluster_health import ClusterHealth
from testkit.rig.healing import set_up
from testkit.rig.rig import ARTICLES, NAMESPACE
from testkit.rig.scene import contents, refusing

OWLS = ARTICLES | {"owls.md": "Soft feathers make no sound."}


def error(stack):
    return stack.status.sources[0].last_error or ""


async def test_a_job_that_a_quota_refuses_is_reported_and_tried_again(simulated):
    stack = await set_up(simulated)
    assert (await ClusterHealth(stack.client).call()).sources_fresh
    with refusing(simulated, "POST", "/jobs", "exceeded quota"):
        simulated.config_map("articles", OWLS)
        assert await stack.until(lambda: "exceeded quota" in error(stack)) < 15
        await asyncio.sleep(900)
        told = await ClusterHealth(stack.client).call()
        assert told.sources_fresh is False and told.syncs[0].problem == error(stack)
        assert stack.holds("Ready") and not stack.holds("SourcesFresh")
        assert len([message for _, message in stack.events if "exceeded quota" in message]) == 1
    await stack.until(lambda: not error(stack))
    assert "owls.md" in await contents(stack)


async def test_the_server_too_knows_of_a_missing_config_map(simulated):
    stack = await set_up(simulated)
    simulated.kube.delete(simulated.kube.get("ConfigMap", NAMESPACE, "articles"))
    await stack.until(lambda: "is missing" in error(stack))
    assert (await ClusterHealth((await stack.at_rest()).client).call()).syncs[0].problem == error(stack)
    simulated.config_map("articles", ARTICLES)
    await stack.until(lambda: not error(stack))
    assert (await ClusterHealth(stack.client).call()).sources_fresh


@pytest.mark.parametrize("stuck", [Job, _SourceSync], ids=["the whole process", "the sync alone"])
async def test_a_job_that_hangs_is_stopped_after_15_minutes(simulated, monkeypatch, stuck):
    stack = await set_up(simulated)
    with monkeypatch.context() as patch:
        patch.setattr(stuck, "run", lambda *_: asyncio.Future())
        simulated.config_map("articles", OWLS)
        assert 900 <= await stack.until(lambda: "no progress" in error(stack), timeout=1000) < 930
    await stack.until(lambda: not error(stack))
    assert "owls.md" in await contents(stack)


async def test_a_job_that_works_on_one_document_for_half_an_hour_is_left_to_it(simulated, monkeypatch):
    stack = await set_up(simulated, **simulated.direct)
    answer = simulated.ollama.handle_async_request

    async def slowly(request):
        await asyncio.sleep(12.5 * request.content.count(b"Sentence"))
        return await answer(request)

    monkeypatch.setattr(simulated.ollama, "handle_async_request", slowly)
    book = "\n\n".join(f"Sentence {n} " + "word " * 60 for n in range(160))
    simulated.config_map("articles", ARTICLES | {"book.md": book})
    await stack.until(lambda: stack.status.vectors)
    simulated.operator.writes.clear()
    assert await stack.until(lambda: not stack.status.vectors, timeout=9000) > 1800
    assert not [write for write in simulated.operator.writes if write.endswith("/jobs")]
    assert not any(source.last_error for status in stack.statuses for source in status.sources or ())


async def test_a_corrected_source_does_not_show_the_error_of_its_earlier_spec(simulated, monkeypatch):
    async def fail_or_take_long(job, _):
        if not job.source.exclude:
            raise Unavailable("The earlier address is wrong.")
        await asyncio.sleep(60)

    monkeypatch.setattr(_SourceSync, "run", fail_or_take_long)
    stack = simulated.apply()
    await stack.until(lambda: "earlier address" in stack.message)
    stack.edit(sources=[{"name": "articles", "configMap": {"name": "articles"}, "exclude": ["x"]}])
    await stack.ready()
    since = [status for status in stack.statuses if status.observed_generation == 2]
    assert not any("earlier address" in f"{status.sources}{status.steps}" for status in since)


async def test_a_source_whose_every_document_is_refused_is_not_ready(simulated, monkeypatch):
    monkeypatch.setattr("hybridrag.index.limits.MAX_BODY_CHARACTERS", 10)
    stack = simulated.apply()
    await stack.until(lambda: "None of its documents could be stored" in stack.message)
    assert not any(status.holds("Ready") for status in stack.statuses)


async def test_a_source_that_has_lost_its_documents_and_its_config_map_is_not_ready(simulated):
    stack = await set_up(simulated, **simulated.direct)
    simulated.kube.delete(simulated.kube.get("ConfigMap", NAMESPACE, "articles"))
    await stack.until(lambda: "is missing" in error(stack))
    index = stack.client.index()
    await index.delete(await index.keys(source="articles"))
    await stack.until(lambda: not stack.holds("Ready") and 'ConfigMap "articles" is missing' in stack.message)
    simulated.config_map("articles", ARTICLES)
    assert ARTICLES.keys() <= (await contents(await stack.ready())).keys()
