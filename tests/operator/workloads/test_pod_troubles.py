"""Statuses that the development node cannot produce, since it enforces no limits."""

import pytest

from hybridrag_operator.workloads.kubernetes.pods import has_run, trouble

FULL = "0/3 nodes are available: 3 Insufficient memory. preemption: no victims found."
KILLED = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}


def container(state, last=None):
    return {"containerStatuses": [{"ready": False, "image": "i", "state": state, "lastState": last or {}}]}


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (
            container(KILLED),
            "ran out of memory and was killed. Raise spec.opensearch.resources.limits.memory.",
        ),
        (container({"waiting": {"reason": "CrashLoopBackOff"}}, KILLED), "ran out of memory"),
        (container({"terminated": {"exitCode": 78}}), "exited with code 78. See `kubectl logs demo-0`."),
        (
            {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": FULL}]},
            "3 Insufficient memory. Add capacity, or change spec.opensearch.resources",
        ),
    ],
)
def test_the_cause_and_its_cure_are_named(status, message):
    assert message in trouble({"metadata": {"name": "demo-0"}, "status": status}, "spec.opensearch")


def test_a_pod_that_is_only_starting_has_no_trouble():
    assert trouble({"metadata": {"name": "demo-0"}, "status": container({"running": {}})}, "spec.mcp") is None


def test_a_container_that_ended_while_its_pod_is_pending_has_run():
    def pending(state):
        return {"status": {"phase": "Pending", "containerStatuses": [{"state": state}]}}

    assert has_run(pending({"terminated": {"exitCode": 3}})) and not has_run(pending({"waiting": {}}))
