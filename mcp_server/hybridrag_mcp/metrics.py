"""The Prometheus metrics that /metrics serves."""

from prometheus_client import Counter, Gauge, Histogram

from hybridrag.answers import Answer

CALLS = Counter("hybridrag_mcp_calls", "Tool calls, by how they ended.", ["tool", "outcome"])
SECONDS = Histogram(
    "hybridrag_mcp_call_seconds",
    "Duration of tool calls.",
    ["tool"],
    buckets=[0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 60],
)
IN_FLIGHT = Gauge("hybridrag_mcp_calls_in_flight", "Tool calls now running.", ["tool"])
KEYWORD_ONLY = Counter("hybridrag_mcp_keyword_only_searches", "Searches made while the embedder was down.")
ANSWERS = Counter("hybridrag_mcp_answers", "Questions, by why the loop ended.", ["ending"])
ATTEMPTS = Counter("hybridrag_mcp_answer_attempts", "Calls to the LLM.", ["trigger", "outcome"])


def count_answer(answer: Answer) -> None:
    ANSWERS.labels(answer.ending).inc()
    for attempt in answer.attempts:
        ATTEMPTS.labels(attempt.trigger, attempt.outcome).inc()
