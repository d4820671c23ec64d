"""Backup: no index waits to be restored. Beside that, it makes the backups that are due or asked for."""

import time
from collections.abc import Iterator
from functools import partial
from typing import get_args

from hybridrag.jobs.task import BackupKind
from hybridrag.spec import Backup
from hybridrag_operator.api.backups import Request
from hybridrag_operator.api.status import timestamp
from hybridrag_operator.findings import Cause, Drift, Finding, Findings, Needs, Remedy, Waiting
from hybridrag_operator.observation.facts import Documents, Indexes
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.backup.remedies import Remedies
from hybridrag_operator.steps.backup.state import BackupState
from hybridrag_operator.steps.backup.tasks import restore_from_survivors, unmark
from hybridrag_operator.workloads.platform import JobState
from hybridrag_operator.workloads.supervisor import unwanted

LONGEST_PAUSE = 900


async def observe(stack: Stack) -> Findings:
    jobs = [job for job in await stack.jobs(*get_args(BackupKind)) if not job.is_leaving]
    # This comes first, so that a backup shows as late while OpenSearch is down.
    state = _published(stack, stack.spec.backup) if stack.spec.backup else None
    stack.need_indexes()
    new = [name for name, lineage in stack.lineages.items() if lineage.awaits_restore(stack.spec)]
    findings: list[Finding] = []
    for name, lineage in stack.lineages.items():
        if lineage.marked and name not in new:
            leave = {"leave it": partial(unmark, stack, name)}
            findings.append(
                Drift(f"Index {lineage.alias}", "is no longer to be restored", leave, Cause.CHANGE)
            )
    if state:
        if state.settings.bucket and (secret := state.settings.bucket.secret):
            state.keys = (await stack.platform.read("Secret", secret.name)).version
        findings += _tasks(Remedies(stack, state, new), jobs)
    elif new:
        findings.append(_restore(stack, new, partial(restore_from_survivors, stack, new)))
    else:
        findings += unwanted(stack.platform, jobs, [])
        if not findings:
            stack.facts.status.update(backup=None)
    for finding in findings:
        yield finding


def _published(stack: Stack, settings: Backup) -> BackupState:
    state, last = BackupState.of(stack, settings), stack.last_status
    due, restores = state.due(stack), state.status.restores
    state.update(due=due and timestamp(due))
    in_sync = {step.name for step in last.steps or () if step.state == "InSync"}
    if (
        restores
        and last.backup
        and restores == last.backup.restores
        and in_sync >= {Documents.step, "Vectors"}
    ):
        now = timestamp(time.time())
        state.update(
            restores=[
                one.model_copy(update={"sources_synced": one.sources_synced or now}) for one in restores
            ]
        )
    stack.facts.status.update(backup=state.status)
    return state


def _tasks(remedies: Remedies, jobs: list[JobState]) -> Iterator[Finding]:
    stack, state, new = remedies.stack, remedies.state, remedies.new
    request = Request.waiting_on(stack.resource)
    if request and state.status.request and request.id == state.status.request.id:
        request = None  # The status is about to say so.
    if request and not state.is_busy:
        answer = {"answer it": partial(remedies.answer, request)}
        yield Drift(f"Request {request.id}", "is open", answer, Cause.ROUTINE, paced=True)
    if request or state.is_busy:
        if new:
            subject = f"Index {stack.config.alias(new[0])}"
            yield Waiting(subject, f"{subject} waits to be restored.", state.status.progress)
        return

    # A Job that is still there after a failure has a pod that cannot start yet, and must be watched.
    pause = Drift.longest_pause if jobs else LONGEST_PAUSE
    routine = partial(
        Drift,
        cause=Cause.ROUTINE,
        paced=True,
        longest_pause=pause,
        inputs=state.keys,
        is_quiet=bool(state.status.last_error),
    )
    if new:
        yield _restore(stack, new, remedies.restore_new)
    elif (due := state.due(stack)) and time.time() >= due:
        yield routine("A backup", "is due", {"make it": partial(remedies.back_up, timestamp(due))})
    elif state.status.store_proof != state.store_fingerprint:
        yield routine("The store of backups", "has not been tried", {"list it": remedies.try_store})
    else:
        yield from unwanted(stack.platform, jobs, [])


def _restore(stack: Stack, new: list[str], remedy: Remedy) -> Finding:
    lineages = [stack.lineages[name] for name in new]
    if any(lineage.serving != lineage.fitting(stack.spec) for lineage in lineages):
        return Needs(Indexes.step)
    problem = "is new, and may have a backup" if stack.spec.restores else "replaces one that was lost"
    return Drift(f"Index {lineages[0].alias}", problem, {"restore it": remedy}, Cause.CHANGE, paced=True)
