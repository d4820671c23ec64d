"""Asking the operator to work on a stack's backups. Only its Job needs the store's keys, or a route there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from secrets import token_hex

import typer

from hybridrag.errors import HybridRagError, InvalidInput, Unavailable
from hybridrag.jobs.task import BackupKind
from hybridrag.values import Json
from hybridrag_cli.cluster.kubeconfig import requests_to
from hybridrag_operator.api.backups import BackupList, Request
from hybridrag_operator.api.resource import BACKUP_ANNOTATION, KIND
from hybridrag_operator.api.status import Status, status_of
from hybridrag_operator.workloads.kubernetes.client import Kube

POLL_SECONDS = 1


@dataclass
class StackBackups:
    """The backups of one stack."""

    kube: Kube
    name: str

    async def ask(self, action: BackupKind, **details: object) -> str:
        """Waits for the answer, and raises if it is a refusal."""
        stack = await self.stack()
        if other := Request.waiting_on(stack):
            self._tell(f"Waiting for an earlier request ({other.action}).")
            await self._answered(other)
        request = Request(id=token_hex(4), uid=stack["metadata"]["uid"], action=action, **details)
        await self._annotate(request.model_dump_json(exclude_none=True))
        status = await self._answered(request)
        if not (status.backup and (answer := status.backup.request) and answer.id == request.id):
            raise Unavailable("The request was withdrawn, or replaced by another. Run the command again.")
        await self._annotate(None)
        if not answer.succeeded:
            raise HybridRagError(answer.message)
        return answer.message

    async def listed(self) -> BackupList:
        name = BackupList.name_for(self.name)
        if not (found := BackupList.in_config_map(await self.kube.get("ConfigMap", name, watched=False))):
            raise Unavailable(f"The ConfigMap {name} is not the stack's list of backups. Rename it.")
        return found

    async def stack(self) -> Json:
        if not (stack := await self.kube.get(KIND, self.name, watched=False)):
            raise InvalidInput(f'The namespace {self.kube.namespace} has no stack "{self.name}".')
        if "backup" not in stack["spec"]:
            raise InvalidInput(f"The stack {self.name} has nowhere to keep backups. Set spec.backup.")
        if stack["spec"].get("suspend"):
            raise InvalidInput(f"The stack {self.name} is suspended. Remove spec.suspend first.")
        return stack

    async def _answered(self, request: Request) -> Status:
        shown = None
        while Request.waiting_on(stack := await self.stack()) == request:
            if (news := _news(status_of(stack))) and news != shown:
                self._tell(shown := news)
            await asyncio.sleep(POLL_SECONDS)
        return status_of(stack)

    async def _annotate(self, value: str | None) -> None:
        await self.kube.patch(KIND, self.name, {"metadata": {"annotations": {BACKUP_ANNOTATION: value}}})

    def _tell(self, news: str) -> None:
        typer.secho(news, dim=True, err=True)


def _news(status: Status) -> str | None:
    """What the Job is doing, or else what keeps the operator from starting it."""
    if status.backup and status.backup.progress:
        return status.backup.progress
    if status.backup and status.backup.last_error:
        return f"Waiting. The last error was: {status.backup.last_error}"
    is_held_up = any(step.name == "Backup" and step.state != "InSync" for step in status.steps or ())
    ready = status.condition("Ready")
    return f"Waiting: {ready.message}" if is_held_up and ready and ready.status == "False" else None


@asynccontextmanager
async def backups_of(name: str, namespace: str | None, context: str | None) -> AsyncIterator[StackBackups]:
    async with requests_to(context) as (send, default_namespace):
        yield StackBackups(Kube(send, namespace or default_namespace), name)
