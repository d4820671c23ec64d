"""The one writer of a stack's status: from the steps' outcomes to conditions and history."""

import time
from collections.abc import Iterator

from hybridrag.runtime.config import Config
from hybridrag.spec import Spec
from hybridrag.state.backups import about_left_out
from hybridrag_operator.api.status import (
    BackupStatus,
    Condition,
    Endpoints,
    HistoryEntry,
    RestoreStatus,
    SecurityStatus,
    SourceStatus,
    Status,
    StepStatus,
    timestamp,
)
from hybridrag_operator.engines.registry import driver_of
from hybridrag_operator.manifests import dashboards
from hybridrag_operator.observation.facts import Documents, McpAvailable, SearchWorks, ServedModels
from hybridrag_operator.observation.languages import language_warning
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.reconcile.runner import Outcome
from hybridrag_operator.steps import STEPS

HISTORY = 20
MAX_MESSAGE = 1000
LOSSES = {"Ready": "NotReady", "SearchReady": "SearchNotReady", "AnswersReady": "AnswersNotReady"}
"""The reason of the history entry for losing each condition."""
UNREAD = "LanguagesUnread"
WARNINGS = {
    *LOSSES.values(),
    UNREAD,
    "Stalled",
    "SourcesNotFresh",
    "RemedyFailed",
    "BackupFailed",
    "BackupDamaged",
}

Verdict = tuple[bool, str, str]
"""Whether a condition holds, its reason and its message."""


def summarize(
    stack: Stack,
    outcomes: dict[str, Outcome],
    repairs: dict[str, str],
    warnings: dict[str, str] | None = None,
) -> tuple[Status, list[HistoryEntry]]:
    """The new status, and the entries that it adds to the history."""
    last, generation = stack.last_status, stack.generation
    synced = {step.name: step.synced_generation for step in last.steps or ()}
    # While an edit restarts OpenSearch, what that does to the other steps is no damage.
    if outcomes["OpenSearch"].state == "InSync":
        synced |= {name: generation for name, outcome in outcomes.items() if outcome.state == "InSync"}
    steps = [
        StepStatus(
            name=name,
            state=outcome.state,
            message=outcome.message and outcome.message[:MAX_MESSAGE],
            synced_generation=synced.get(name),
        )
        for name, outcome in outcomes.items()
        if name not in _switched_off(stack) or outcome.state != "InSync"
    ]
    culprit = _culprit(steps)
    verdicts = {"Ready": _blame(culprit) if culprit else (True, "InSync", "Every step is in sync.")}
    if culprit:
        verdicts["Stalled" if culprit.state == "Stalled" else "Reconciling"] = (True, *_blame(culprit)[1:])
    verdicts |= _service(stack, steps)

    fields = {
        "step": culprit and culprit.name,
        "steps": steps,
        "endpoints": _endpoints(stack.config),
        "security": _security(stack.config),
        "token_secrets": _token_secrets(stack, outcomes["McpServer"]) or None,
        "repairs": (last.repairs or 0) + len(repairs),
        "llm_proof": stack.memory.llm_proof,
    }
    status = last.model_copy(update=fields | stack.facts.status)
    verdicts["SourcesFresh"] = _freshness(stack.spec, status)
    verdicts |= _languages(stack)
    entries = [_entry("Repaired", name, repair) for name, repair in repairs.items()]
    entries += [_entry("RemedyFailed", name, warning) for name, warning in (warnings or {}).items()]
    entries += [
        _entry(reason, "Backup", text) for reason, text in _backup_entries(last.backup, status.backup)
    ]
    return _conclude(status, generation, verdicts, entries)


def _switched_off(stack: Stack) -> set[str]:
    """The steps that run only to remove what the spec no longer has."""
    served = stack.facts.get(ServedModels)
    is_on = {"Dashboards": stack.spec.dashboards.enabled, "ModelServer": bool(served and served.models)}
    return {name for name in is_on if not is_on[name]}


def _languages(stack: Stack) -> dict[str, Verdict]:
    if not (documents := stack.facts.get(Documents)):
        return _kept(stack.last_status, UNREAD)
    warning = language_warning(stack, documents)
    return {UNREAD: (True, "ModelLacksLanguage", warning[-MAX_MESSAGE:])} if warning else {}


def suspended(last: Status, generation: int) -> tuple[Status, list[HistoryEntry]]:
    kept = _kept(last, *LOSSES, "SourcesFresh", UNREAD)
    paused = "Suspended", "spec.suspend is set, so nothing is checked or repaired."
    verdicts = {"Ready": (False, *paused)} | kept | {"Suspended": (True, *paused)}
    return _conclude(last, generation, verdicts, [])


def invalid(last: Status, generation: int, message: str) -> tuple[Status, list[HistoryEntry]]:
    verdicts = {
        type: (type == "Stalled", "InvalidSpec", message[:MAX_MESSAGE]) for type in ("Ready", "Stalled")
    }
    verdicts |= _kept(last, "SourcesFresh", UNREAD)
    return _conclude(last.model_copy(update={"step": None}), generation, verdicts, [])


def failed(
    last: Status, generation: int, message: str, *, stalled: bool
) -> tuple[Status, list[HistoryEntry]]:
    """The operator could not look, or could not tell what it saw, so it vouches for nothing."""
    stalled |= last.holds("Stalled") and generation == last.observed_generation
    cause = "PassFailed", message[:MAX_MESSAGE]
    verdicts: dict[str, Verdict] = dict.fromkeys(LOSSES, (False, *cause))
    verdicts |= {"Stalled" if stalled else "Reconciling": (True, *cause)} | _kept(
        last, "SourcesFresh", UNREAD
    )
    steps = [step.model_copy(update={"state": "Pending", "message": None}) for step in last.steps or ()]
    return _conclude(last.model_copy(update={"step": None, "steps": steps or None}), generation, verdicts, [])


def _kept(last: Status, *types: str) -> dict[str, Verdict]:
    return {
        c.type: (c.status == "True", c.reason, c.message) for c in last.conditions or () if c.type in types
    }


def _freshness(spec: Spec, status: Status) -> Verdict:
    # The status lists the sources of an earlier spec until the step Documents has run for this one.
    known = {source.name: source for source in status.sources or ()}
    sources = [known.get(source.name) or SourceStatus(name=source.name) for source in spec.sources]
    failing = [f"Source {s.name} cannot sync. {s.last_error}" for s in sources if s.last_error]
    unsynced = [
        f"Source {s.name} waits for its sync." for s in sources if not (s.last_error or s.last_success)
    ]
    if failing or unsynced:
        return False, "SyncFailed" if failing else "NotSynced", " ".join(failing + unsynced)[:MAX_MESSAGE]
    return True, "Synced", "Every source has synced, and none is failing."


def _culprit(steps: list[StepStatus]) -> StepStatus | None:
    rank = {"Stalled": 0, "Waiting": 1, "Working": 1, "Pending": 2}
    return min(
        (step for step in steps if step.state in rank), key=lambda step: rank[step.state], default=None
    )


def _blame(step: StepStatus | None) -> Verdict:
    return (False, step.name, step.message or "") if step else (False, "Checks", "It has not been tried yet.")


def _service(stack: Stack, steps: list[StepStatus]) -> dict[str, Verdict]:
    """What users can do now, whatever else is under way."""

    def among(*names: str) -> StepStatus | None:
        return _culprit([step for step in steps if step.name in names])

    cluster = "Certificates", "Logins", "OpenSearch", "Settings"
    search: Verdict = (True, "QueryWorked", "A hybrid query has just worked.")
    if not stack.facts.get(SearchWorks):
        search = _blame(among(*cluster, "ModelServer", "EmbeddingModel", "Pipelines", "Index", "Checks"))
    elif not stack.facts.get(McpAvailable):
        search = _blame(among("McpServer"))
    answers = (True, "LlmAnswered", "The LLM has answered.") if search[0] else search
    if not stack.spec.llm:
        answers = (False, "NoLlm", "spec.llm is not set, so the stack only searches.")
    elif not driver_of(stack.spec).is_answering(stack):
        answers = _blame(among(*cluster, "Connector", "Pipelines"))
    return {"SearchReady": search, "AnswersReady": answers}


def _endpoints(config: Config) -> Endpoints:
    boards = f"http://{config.host('dashboards')}:{dashboards.PORT}"
    return Endpoints(
        mcp=f"{config.mcp_url}/mcp",
        sse=f"{config.mcp_url}/sse",
        opensearch=config.opensearch_url,
        dashboards=boards if config.spec.dashboards.enabled else None,
    )


def _security(config: Config) -> SecurityStatus | None:
    if not config.spec.opensearch.is_secure:
        return None
    return SecurityStatus(
        reader_secret=config.login_secret("reader"),
        writer_secret=config.login_secret("writer"),
        ca_config_map=config.opensearch_ca.name,
    )


def _token_secrets(stack: Stack, server: Outcome) -> list[str]:
    """A removed entry's Secret stays listed until it is deleted, since the operator cannot list Secrets."""
    names = [stack.config.token_of(entry).name for entry in stack.spec.mcp.entries_with_tokens]
    removed = [] if server.state == "InSync" else stack.last_status.token_secrets or []
    return sorted({*names, *removed})


def _entry(reason: str, step: str | None, message: str) -> HistoryEntry:
    return HistoryEntry(time=timestamp(time.time()), reason=reason, step=step, message=message[:MAX_MESSAGE])


def _transitions(last: Status, generation: int, verdicts: dict[str, Verdict]) -> Iterator[HistoryEntry]:
    def entry(reason: str, type: str) -> HistoryEntry:
        _, blamed, message = verdicts[type]
        return _entry(reason, blamed if blamed in STEPS else None, message)

    holding = {type for type, (holds, _, _) in verdicts.items() if holds}
    if last.holds("Suspended") and "Suspended" not in holding:
        yield _entry("Resumed", None, "spec.suspend is no longer set.")
    # One entry tells of a loss, the widest. A stack that is not Ready can still lose search, or answers.
    lost = [type for type in LOSSES if last.holds(type) and type in verdicts.keys() - holding]
    if lost and generation == last.observed_generation:
        yield entry(LOSSES[lost[0]], lost[0])
    elif "Ready" in lost:
        yield entry("Reconciling", "Ready")
    if "SourcesFresh" in verdicts.keys() - holding and _loses_sources(last, generation, verdicts):
        yield entry("SourcesNotFresh", "SourcesFresh")
    for type in sorted(holding & {"Ready", "Stalled", "Suspended", UNREAD}):
        before = last.condition(type)
        if not before or (before.status, before.reason) != ("True", verdicts[type][1]):
            yield entry(type, type)


def _loses_sources(last: Status, generation: int, verdicts: dict[str, Verdict]) -> bool:
    """A new stack has no freshness to lose. An edit that adds a source loses it only if that sync fails."""
    if last.holds("SourcesFresh") and generation == last.observed_generation:
        return True
    before = last.condition("SourcesFresh")
    was_failing = before is not None and before.reason == "SyncFailed"
    had_synced = any(step.name == Documents.step and step.synced_generation for step in last.steps or ())
    return had_synced and not was_failing and verdicts["SourcesFresh"][1] == "SyncFailed"


def _conclude(
    last: Status, generation: int, verdicts: dict[str, Verdict], entries: list[HistoryEntry]
) -> tuple[Status, list[HistoryEntry]]:
    conditions = []
    for type, (holds, reason, message) in verdicts.items():
        before, changed = last.condition(type), holds != last.holds(type)
        conditions.append(
            Condition(
                type=type,
                status="True" if holds else "False",
                reason=reason,
                message=message,
                last_transition_time=before.last_transition_time
                if before and not changed
                else timestamp(time.time()),
                observed_generation=generation,
            )
        )
    entries = [*entries, *_transitions(last, generation, verdicts)]
    history = [*(last.history or ()), *entries][-HISTORY:]
    update = {"observed_generation": generation, "conditions": conditions, "history": history or None}
    return last.model_copy(update=update), entries


def _backup_entries(before: BackupStatus | None, now: BackupStatus | None) -> Iterator[tuple[str, str]]:
    """The reason and message of each new entry about backups. One that works is routine, and gets none."""
    if not now:
        return
    before = before or BackupStatus(location=now.location)
    yield from (
        ("BackupDamaged", fault) for fault in now.damaged or () if fault not in (before.damaged or ())
    )
    if now.last_error and not before.last_error:
        yield "BackupFailed", now.last_error
    known = {(restore.index, restore.time): restore for restore in before.restores or ()}
    for restore in now.restores or ():
        if not (earlier := known.get((restore.index, restore.time))):
            yield _restored(restore, now.location)
        elif restore.backup and restore.sources_synced and not earlier.sources_synced:
            yield (
                "SyncedAfterRestore",
                f"The sources have synced since the index {restore.index} was restored.",
            )


def _restored(restore: RestoreStatus, location: str) -> tuple[str, str]:
    if not restore.backup:
        return "NothingToRestore", (
            f"The index {restore.index} starts empty: {location} has no backup of it from this namespace, "
            "or from one in backup.restoreFrom. `hybridrag restore` lists all that it has."
        )
    return "Restored", (
        f"The index {restore.index} got {restore.documents:,} documents from {restore.backup}, "
        f"and {restore.embedded:,} of them were embedded again.{about_left_out(restore.left_out or [])}"
    )
