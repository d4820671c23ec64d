import pytest
from opensearchpy import ConnectionError as NoConnection
from opensearchpy import TransportError

from hybridrag.errors import InvalidInput, ModelError, TaskFailed, Unavailable
from hybridrag.failures import Failure, classify, message_for


def refusal(status, type="exception", reason="no"):
    return TransportError(status, type, {"error": {"type": type, "reason": reason}})


BREAKER = refusal(500, reason="Disk Circuit Breaker is open")


@pytest.mark.parametrize(
    ("error", "failure"),
    [
        (NoConnection("N/A", "refused", OSError()), Failure.RETRY),
        (refusal(503), Failure.RETRY),
        (refusal(404, "no_shard_available_action_exception"), Failure.RETRY),
        (refusal(500, reason="Fetching master key timed out."), Failure.RETRY),
        (Unavailable("The index is not ready."), Failure.RETRY),
        (ModelError("loading", status=500), Failure.RETRY),
        (refusal(429), Failure.OVERLOADED),
        (BREAKER, Failure.OVERLOADED),
        (ModelError("slow down", status=429), Failure.OVERLOADED),
        (refusal(404), Failure.PERMANENT),
        (refusal(500), Failure.PERMANENT),
        (ModelError("wrong key", status=401), Failure.PERMANENT),
        (TaskFailed("model content changed"), Failure.PERMANENT),
        (InvalidInput("The query is empty."), Failure.PERMANENT),
        (KeyError("a bug"), Failure.PERMANENT),
    ],
)
def test_each_error_is_sorted_by_what_a_second_try_would_bring(error, failure):
    assert classify(error) is failure


def test_an_open_breaker_is_told_with_its_cure():
    assert "raise spec.opensearch.storage.size" in message_for(BREAKER)
