"""Prometheus metrics, drawn from each status."""

from datetime import datetime

from prometheus_client import Counter, Gauge, Histogram

from hybridrag.spec import Spec
from hybridrag_operator.api.status import HistoryEntry, Status
from hybridrag_operator.steps.documents.source import interval_of

STACK = ["namespace", "stack"]
ready = Gauge("hybridrag_stack_ready", "Whether every step is in sync.", STACK)
stalled = Gauge("hybridrag_stack_stalled", "Whether the stack needs a person.", STACK)
in_sync = Gauge("hybridrag_step_in_sync", "Whether the step is in sync.", [*STACK, "step"])
step_state = Gauge("hybridrag_step_state", "1 for the state that the step is in.", [*STACK, "step", "state"])
SOURCE = [*STACK, "source"]
last_success = Gauge(
    "hybridrag_source_last_success_timestamp_seconds", "When a sync last ended well.", SOURCE
)
failing = Gauge("hybridrag_source_failing", "Whether the source has a lastError.", SOURCE)
interval = Gauge("hybridrag_source_interval_seconds", "Time between syncs, if they are timed.", SOURCE)
backup_success = Gauge(
    "hybridrag_backup_last_success_timestamp_seconds", "When the last good backup was complete.", STACK
)
backup_due = Gauge("hybridrag_backup_due_timestamp_seconds", "When the next backup is or was due.", STACK)
duration = Histogram("hybridrag_step_duration_seconds", "Time to observe a step.", ["step"])
counters = {
    "Repaired": Counter("hybridrag_repairs", "Damage that the operator mended.", [*STACK, "step"]),
    "Stalled": Counter("hybridrag_stalls", "Times that the stack became stalled.", [*STACK, "step"]),
}


def record(
    namespace: str, name: str, status: Status, entries: list[HistoryEntry], spec: Spec | None = None
) -> None:
    forget(namespace, name, counts=False)
    ready.labels(namespace, name).set(status.holds("Ready"))
    stalled.labels(namespace, name).set(status.holds("Stalled"))
    for step in status.steps or ():
        in_sync.labels(namespace, name, step.name).set(step.state == "InSync")
        step_state.labels(namespace, name, step.name, step.state).set(1)
        for reason, counter in counters.items():
            count = sum((entry.reason, entry.step) == (reason, step.name) for entry in entries)
            counter.labels(namespace, name, step.name).inc(count)
    if backup := status.backup:
        for gauge, moment in ((backup_success, backup.last_success), (backup_due, backup.due)):
            if moment:
                gauge.labels(namespace, name).set(datetime.fromisoformat(moment).timestamp())
    declared = {source.name: source for source in spec.sources} if spec else {}
    for source in status.sources or ():
        if spec and source.name not in declared:
            continue
        labels = namespace, name, source.name
        failing.labels(*labels).set(bool(source.last_error))
        if source.last_success:
            last_success.labels(*labels).set(datetime.fromisoformat(source.last_success).timestamp())
        if spec and not spec.suspend and (every := interval_of(declared[source.name])):
            interval.labels(*labels).set(every)


def forget(namespace: str, name: str, *, counts: bool = True) -> None:
    gauges = [
        ready,
        stalled,
        in_sync,
        step_state,
        last_success,
        failing,
        interval,
        backup_success,
        backup_due,
    ]
    for metric in [*gauges, *(counters.values() if counts else ())]:
        metric.remove_by_labels({"namespace": namespace, "stack": name})
