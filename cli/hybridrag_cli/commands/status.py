"""`hybridrag status`."""

import json
import shlex
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from hybridrag.values import counted
from hybridrag_cli.inputs import options
from hybridrag_cli.local.find import LocalStack, find, is_local

if TYPE_CHECKING:
    from hybridrag_cli.cluster.forward import StackInCluster
    from hybridrag_operator.api.status import BackupStatus, Status


REPAIRS_SHOWN = 5
COLOURS = {
    "InSync": "green",
    "Working": "cyan",
    "Waiting": "yellow",
    "Pending": "bright_black",
    "Stalled": "red",
}


def status(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help=options.STACK_HELP)] = None,
    namespace: options.Namespace = None,
    context: options.Context = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Follow it until Ready or Stalled.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show a stack's steps, sources and recent repairs. Exits with 1 unless it is Ready."""
    stack: StackInCluster | LocalStack
    if not is_local(name, namespace, context) and name:
        from hybridrag_cli.cluster import forward

        stack = forward.StackInCluster(name, namespace, context)
    else:
        stack = find(name, "give the name of one in a cluster")
        name = shlex.quote(str(stack.run.target))
    current, is_fresh = _follow(stack, quiet=as_json) if watch else _read(stack)
    typer.echo(json.dumps(current.dump()) if as_json else "\n".join(_lines(name, current, is_fresh)))
    raise typer.Exit(0 if is_fresh and current.holds("Ready") else 1)


def _read(stack: "StackInCluster | LocalStack") -> tuple["Status", bool]:
    """Returns the status, and whether it describes the current spec."""
    from hybridrag_operator.api.status import status_of

    resource = stack.read()
    current = status_of(resource)
    return current, current.observed_generation == resource["metadata"]["generation"]


def _follow(stack: "StackInCluster | LocalStack", *, quiet: bool) -> tuple["Status", bool]:
    started = time.monotonic()
    shown: dict[str, str] = {}
    while True:
        current, is_fresh = _read(stack)
        if is_fresh and not current.holds("Reconciling"):
            return current, True
        for step in current.steps or ():
            line = _step(step.name, step.state, step.message)
            if step.state != "Pending" and shown.get(step.name) != line and not quiet:
                typer.echo(f"{time.monotonic() - started:4.0f}s {line}")
                shown[step.name] = line
        time.sleep(1)


def _step(name: str, state: str, message: str | None) -> str:
    return f"  {name:<15} {typer.style(f'{state:<8}', fg=COLOURS[state])} {message or ''}".rstrip()


def _lines(name: str, status: "Status", is_fresh: bool) -> Iterator[str]:
    verdict = next(filter(status.holds, ("Suspended", "Ready", "Stalled", "Reconciling")), None)
    if not is_fresh:
        verdict = "not seen by the operator since its last edit"
    yield typer.style(
        f"{name} is {verdict}: documents {status.documents or 0:,}, repairs {status.repairs or 0}", bold=True
    )
    if not status.step and (ready := status.condition("Ready")) and ready.status == "False":
        yield f"  {ready.message}"
    for step in status.steps or ():
        yield _step(step.name, step.state, step.message)
    if security := status.security:
        yield (
            f"OpenSearch logins: Secrets {security.reader_secret} and {security.writer_secret}. "
            f"CA: ConfigMap {security.ca_config_map}."
        )
    for vectors in status.vectors or ():
        left = f", {vectors.time_left} left" if vectors.time_left else ""
        if vectors.waiting:
            yield f"Index {vectors.index}: {vectors.waiting:,} documents are still to be embedded{left}."
        if vectors.detour:
            yield f"  OpenSearch embeds them, which is slower. {vectors.detour}"
        if vectors.refused:
            refused = counted(vectors.refused, "document")
            yield f"Index {vectors.index}: {refused} could not be embedded in full."
    if unread := status.condition("LanguagesUnread"):
        yield typer.style(unread.message, fg="yellow")
    for removed in status.removed_sources or ():
        if removed.waits_for:
            held, names = counted(removed.documents, "document"), ", ".join(removed.waits_for)
            yield f"Removed source {removed.name} keeps its {held} until these are in place: {names}."
    for records in status.records or ():
        if records.waiting:
            yield f"Index {records.index}: {records.waiting:,} documents wait to be checked or mended."
    if fresh := status.condition("SourcesFresh"):
        colour = "green" if fresh.status == "True" else "yellow"
        yield f"SourcesFresh {typer.style(fresh.status, fg=colour)}: {fresh.message}"
    for source in status.sources or ():
        facts = [
            counted(source.documents, "document"),
            source.progress and f"syncing, {source.progress}",
            source.revision and f"revision {source.revision[:12]}",
            source.last_success and f"synced {source.last_success}",
            source.skipped_count and f"{source.skipped_count:,} skipped",
        ]
        yield f"Source {source.name}: {', '.join(map(str, filter(None, facts)))}"
        yield from (f"  skipped {skipped.path}: {skipped.reason}" for skipped in source.skipped or ())
        if (source.skipped_count or 0) > len(source.skipped or ()):
            yield f"  `hybridrag skipped --stack {name}` lists all {source.skipped_count:,}."
        if source.last_error:
            yield typer.style(f"  {source.last_error}", fg="red")
    if status.backup:
        yield from _backups(status.backup)
    for entry in [entry for entry in status.history or () if entry.reason == "Repaired"][-REPAIRS_SHOWN:]:
        yield f"Repaired {entry.time}: {entry.message}"


def _backups(backup: "BackupStatus") -> Iterator[str]:
    last = f"the last is {backup.last_backup}" if backup.last_backup else "this stack has made none"
    facts = [last, backup.due and f"one is due {backup.due}", backup.progress]
    yield f"Backups in {backup.location}: {', '.join(filter(None, facts))}"
    for restore in backup.restores or ():
        if restore.backup:
            got = f"{restore.documents:,} documents from backup {restore.backup}"
            yield f"  Restored {restore.time}: the index {restore.index} got {got}."
    for fault in filter(None, [backup.last_error, *(backup.damaged or ())]):
        yield typer.style(f"  {fault}", fg="red")
