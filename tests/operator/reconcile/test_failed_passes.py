"""No failure of the loop itself leaves a stale Ready."""

import asyncio
import logging

import pytest

from hybridrag_operator.api.status import Status
from hybridrag_operator.reconcile import summary
from hybridrag_operator.steps import STEPS
from hybridrag_operator.workloads.kubernetes.client import KubeError
from testkit.rig import damage, kstatus
from testkit.rig.healing import assert_whole, set_up

CLAIMS = ("Ready", "SearchReady", "AnswersReady")


def claims(stack):
    return [type for type in CLAIMS if stack.status.holds(type)]


def reasons(stack):
    return [reason for reason, _ in stack.events]


async def with_key(rig, **changes):
    rig.secret("llm", {"key": "first"})
    return await set_up(rig, llm={"apiKeySecret": {"name": "llm", "key": "key"}}, **changes)


@pytest.fixture
def planted_bug(simulated, monkeypatch):
    """The rig would fail the test for the unexpected error that it is about."""
    check = kstatus.check

    def forgiving(before, after, generation):
        text = after.model_dump_json().replace("unexpected ZeroDivisionError", "error")
        check(before, Status.model_validate_json(text), generation)

    monkeypatch.setattr(kstatus, "check", forgiving)
    simulated.setLevel(logging.CRITICAL)
    return lambda *_, **__: 1 / 0


@pytest.mark.parametrize(("status", "engine"), [(403, "Pipelines"), (500, "Direct")])
async def test_an_unreadable_llm_key_fails_only_answers(simulated, refusals, status, engine):
    stack = await with_key(simulated, **simulated.direct if engine == "Direct" else {})
    refusals["GET", "/secrets/llm"] = status
    await stack.until(lambda: not stack.holds("Ready"), timeout=15)
    assert claims(stack) == ["SearchReady"]
    assert stack.status.step == "Connector" and 'Secret "llm" cannot be read' in stack.message
    await damage.delete_alias(stack)
    await stack.until(lambda: stack.status.repairs == 1, timeout=30)
    refusals.clear()
    await stack.ready(timeout=30)


async def test_an_error_outside_the_steps_shows_at_once_and_stalls_in_ten_minutes(
    simulated, planted_bug, sample
):
    stack = await set_up(simulated, **simulated.direct)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summary, "summarize", planted_bug)
        await stack.until(lambda: not claims(stack), timeout=15)
        assert "cannot check the stack" in stack.message and "ZeroDivisionError" in stack.message
        assert (sample("stack_ready"), sample("step_in_sync", step="Index")) == (0, 0)
        statuses = len(stack.statuses)
        await stack.until(lambda: stack.holds("Stalled"), timeout=620)
        assert len(stack.statuses) == statuses + 1
    await stack.at_rest()
    assert reasons(stack) == ["Ready", "NotReady", "Stalled", "Ready"]


@pytest.mark.parametrize("suspend", [False, True])
async def test_a_client_that_cannot_be_built_shows_unless_suspended(simulated, planted_bug, sample, suspend):
    stack = await set_up(simulated, **simulated.direct)
    simulated.operator._connect = planted_bug
    stack.edit(suspend=suspend)
    await stack.until(lambda: stack.holds("Suspended" if suspend else "Reconciling"), timeout=15)
    assert claims(stack) == (list(CLAIMS) if suspend else [])
    assert sample("stack_ready") == suspend


async def test_a_step_that_hangs_is_named(simulated, monkeypatch, sample):
    free, observe = asyncio.Event(), STEPS["Index"]

    async def hanging(stack):
        await free.wait()
        async for finding in observe(stack):
            yield finding

    monkeypatch.setitem(STEPS, "Index", hanging)
    free.set()
    stack = await set_up(simulated, **simulated.direct)
    free.clear()
    await stack.until(lambda: not claims(stack), timeout=150)
    assert "stuck in the step Index" in stack.message and sample("stack_ready") == 0
    free.set()
    await stack.at_rest()
    assert (
        reasons(stack) == [entry.reason for entry in stack.status.history] == ["Ready", "NotReady", "Ready"]
    )


async def test_a_read_that_is_never_answered_shows_after_two_minutes(simulated, refusals, sample):
    stack = await set_up(simulated, **simulated.direct)
    refusals["GET", "/configmaps/articles"] = None
    await asyncio.sleep(110)
    assert stack.holds("Ready")
    await stack.until(lambda: not claims(stack), timeout=40)
    assert sample("stack_ready") == 0


async def test_a_status_that_cannot_be_written_is_told_by_the_metric_and_one_event(
    simulated, refusals, sample
):
    stack = await set_up(simulated, **simulated.direct)
    refusals["PATCH", "/status"] = 403
    await damage.delete_alias(stack)
    await asyncio.sleep(60)
    assert sample("stack_ready") == 0
    assert reasons(stack) == ["Ready", "NotReady"] and "cannot write the status" in stack.events[1][1]
    refusals.clear()
    await stack.at_rest()
    await assert_whole(stack)
    assert reasons(stack) == ["Ready", "NotReady", "Repaired", "Ready"]
    assert (stack.status.repairs, sample("stack_ready")) == (1, 1)


async def test_a_status_refused_for_its_content_gives_way_to_one_that_says_so(simulated, monkeypatch):
    stack, send = await set_up(simulated, **simulated.direct), simulated.kube.send

    async def strict(method, path, query, body, content_type):
        if path.endswith("/status") and body[-1]["value"]["documents"] != 4:
            raise KubeError("Kubernetes refused: status.documents is invalid", 422)
        return await send(method, path, query, body, content_type)

    monkeypatch.setattr(simulated.kube, "send", strict)
    await stack.client.collection().delete(["note"])
    await stack.until(lambda: not claims(stack), timeout=15)
    statuses = len(stack.statuses)
    await asyncio.sleep(60)
    assert "status.documents is invalid" in stack.message and len(stack.statuses) == statuses


async def test_refused_events_change_no_condition_and_are_not_sent_for_ever(simulated, refusals):
    refusals["POST", "/events"] = 403
    stack = await simulated.apply(**simulated.direct).at_rest(timeout=100)
    assert [entry.reason for entry in stack.status.history] == ["Ready"]
