"""What must hold of every status that the operator writes."""

from hybridrag_operator.api.status import Status
from hybridrag_operator.reconcile.summary import HISTORY


def check(before: Status, after: Status, generation: int):
    ready, reconciling, stalled = map(after.holds, ("Ready", "Reconciling", "Stalled"))
    assert before.observed_generation <= after.observed_generation <= generation
    assert after.condition("Ready"), "Ready is always stated"
    if after.holds("Suspended"):
        assert not (reconciling or stalled)
    else:
        assert ready + reconciling + stalled == 1, "exactly one of Ready, Reconciling and Stalled"
    if ready:
        assert all(step.state == "InSync" for step in after.steps)
        assert after.holds("SearchReady") and not after.step
        if not after.holds("Suspended"):
            are_fresh = all(source.last_success and not source.last_error for source in after.sources)
            assert after.holds("SourcesFresh") == are_fresh
    assert after.holds("SearchReady") or not after.holds("AnswersReady")
    for condition in after.conditions:
        assert condition.reason and condition.message
        assert condition.observed_generation == after.observed_generation
        is_normal = "Ready" in condition.type or condition.type == "SourcesFresh"
        assert condition.status == "True" or is_normal, "a false abnormal condition is absent"
        earlier = before.condition(condition.type)
        assert not earlier or earlier.last_transition_time <= condition.last_transition_time
    assert (after.repairs or 0) >= (before.repairs or 0)
    assert len(after.history or ()) <= HISTORY
    assert "unexpected" not in after.model_dump_json()
