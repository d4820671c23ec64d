"""Prometheus metrics, drawn from each status."""

from prometheus_client import Counter, Gauge, Histogram

from hybridrag_operator.api.status import HistoryEntry, Status

STACK = ["namespace", "stack"]
ready = Gauge("hybridrag_stack_ready", "Whether every step is in sync.", STACK)
stalled = Gauge("hybridrag_stack_stalled", "Whether the stack needs a person.", STACK)
in_sync = Gauge("hybridrag_step_in_sync", "Whether the step is in sync.", [*STACK, "step"])
step_state = Gauge("hybridrag_step_state", "1 for the state that the step is in.", [*STACK, "step", "state"])
duration = Histogram("hybridrag_step_duration_seconds", "Time to observe a step.", ["step"])
counters = {
    "Repaired": Counter("hybridrag_repairs", "Damage that the operator mended.", [*STACK, "step"]),
    "Stalled": Counter("hybridrag_stalls", "Times that the stack became stalled.", [*STACK, "step"]),
}


def record(namespace: str, name: str, status: Status, entries: list[HistoryEntry]) -> None:
    forget(namespace, name, counts=False)
    ready.labels(namespace, name).set(status.holds("Ready"))
    stalled.labels(namespace, name).set(status.holds("Stalled"))
    for step in status.steps or ():
        in_sync.labels(namespace, name, step.name).set(step.state == "InSync")
        step_state.labels(namespace, name, step.name, step.state).set(1)
        for reason, counter in counters.items():
            count = sum((entry.reason, entry.step) == (reason, step.name) for entry in entries)
            counter.labels(namespace, name, step.name).inc(count)


def forget(namespace: str, name: str, *, counts: bool = True) -> None:
    for metric in [ready, stalled, in_sync, step_state, *(counters.values() if counts else ())]:
        metric.remove_by_labels({"namespace": namespace, "stack": name})
