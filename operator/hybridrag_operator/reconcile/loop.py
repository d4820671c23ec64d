"""The loop of one stack: woken by events and a timer, it walks the steps and writes the status."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace

from pydantic import ValidationError

from hybridrag.api.client import Client
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader
from hybridrag_operator.api.resource import (
    BACKUP_ANNOTATION,
    RECONCILE_ANNOTATION,
    Resource,
    annotation,
    config_of,
)
from hybridrag_operator.api.status import HistoryEntry, Status, status_of
from hybridrag_operator.observation import security
from hybridrag_operator.observation.memory import Memory
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import status_message
from hybridrag_operator.reconcile import metrics, summary
from hybridrag_operator.reconcile.backoff import PATIENCE, is_outage
from hybridrag_operator.reconcile.runner import Runner
from hybridrag_operator.steps import STEPS, steps_of
from hybridrag_operator.steps.index.copying import wind_down
from hybridrag_operator.workloads.platform import Platform, PlatformError
from hybridrag_operator.workloads.secrets import OPERATOR, LoadedSecrets, operator_keys

log = logging.getLogger(__name__)
current_stack: ContextVar[str | None] = ContextVar("current_stack", default=None)

UNSETTLED_INTERVAL, UNSETTLED_SECONDS = 2, 60
"""For the first minute of a wait for something that no watch reports, the loop looks more often."""
LEAST_PAUSE = 0.05
GRACE = 120
"""Seconds for which the last status stands while a step does not return, or the platform is away."""


def add_stack(record: logging.LogRecord) -> bool:
    """A log filter. It makes each line name the stack that it is about."""
    record.stack = current_stack.get()
    return True


def _as_operator(config: Config, secrets: SecretReader) -> Client:
    return Client(config, secrets, login=OPERATOR)


@dataclass(frozen=True)
class World:
    """What the loops are given from outside."""

    platform: Callable[[Resource], Platform]
    """Gives the platform of a stack, from its resource."""
    interval: float = 10
    connect: Callable[[Config, SecretReader], Client] = _as_operator
    configure: Callable[[Resource], Config] = config_of


class Loop:
    """Keeps one stack in sync for as long as it exists."""

    def __init__(self, world: World, resource: Resource) -> None:
        self.world, self.resource = world, resource
        self.namespace, self.name = resource["metadata"]["namespace"], resource["metadata"]["name"]
        self.platform = world.platform(resource)
        self.secrets = LoadedSecrets(self.platform)
        self.status = status_of(resource)
        self.memory = Memory(llm_proof=self.status.llm_proof)
        self.heartbeat = self._changed = time.time()
        self._woken = asyncio.Event()
        self._request: object = None
        self._declared: Config | None = None
        self._client: Client | None = None
        """The client has the declared config, unless security has to wait."""
        self._runners = {name: Runner(step, self._woken.set) for name, step in STEPS.items()}
        self._configs: dict[int, Config] = {}
        """The current config and the previous one, by generation. The latter tells damage from an edit."""
        self._repairs: dict[str, str] = {}
        self._warnings: dict[str, str] = {}
        """Repairs and warnings wait here, by step, until a status that tells of them has been written."""
        self._step: str | None = None
        self._failing_since: float | None = None
        self._unsent: list[HistoryEntry] = []
        self._measured: Status | None = None

    def update(self, resource: Resource) -> None:
        """Takes the newest body. The loop's own status writes do not wake it."""
        if annotation(resource, BACKUP_ANNOTATION) != annotation(self.resource, BACKUP_ANNOTATION):
            self._woken.set()
        if resource["metadata"]["generation"] >= self.resource["metadata"]["generation"]:
            self.resource = resource
        if _request_of(resource) != self._request or "conditions" not in resource.get("status", {}):
            self._woken.set()

    def child_changed(self) -> None:
        self.platform.forget()
        self._woken.set()

    async def run(self) -> None:
        """Makes passes until the stack is deleted, or the task is cancelled."""
        current_stack.set(f"{self.namespace}/{self.name}")
        try:
            while await self._exists():
                self.heartbeat = started = time.time()
                self._woken.clear()
                await self._attempt()
                await asyncio.sleep(LEAST_PAUSE)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._next_pass(started) - time.time()):
                        await self._woken.wait()
        finally:
            await self._reset()
            metrics.forget(self.namespace, self.name)

    async def _exists(self) -> bool:
        """A watch that reconnects reports no deletion that it missed, so the loop looks for itself."""
        with contextlib.suppress(PlatformError):
            return await self.platform.exists()
        return True

    def _next_pass(self, started: float) -> float:
        interval = self.world.interval
        is_waiting = any(step.state == "Waiting" for step in self.status.steps or ())
        if is_waiting and self.status.holds("Reconciling") and started < self._changed + UNSETTLED_SECONDS:
            interval = min(interval, UNSETTLED_INTERVAL)
        # Jitter keeps stacks that started together from probing together.
        probe = started + interval * random.uniform(0.97, 1.03)
        return min([probe, *(runner.next_attempt for runner in self._runners.values())])

    async def _reset(self) -> None:
        for runner in self._runners.values():
            await runner.stop()
        client, self._client = self._client, None
        if client:
            await client.close()

    async def _attempt(self) -> None:
        """Makes one pass. However that ends, the status and the metrics claim no more than is known."""
        resource, doing = self.resource, "check the stack"
        try:
            status, entries = await self._watched_pass(resource)
            doing = "write the status"
            await self._write(status)
        except Exception as error:
            message = f"The operator cannot {doing}. {status_message(error)}"
            log.warning("%s", message)
            self._failing_since = self._failing_since or time.time()
            # A 404 is for a stack that has just been deleted.
            may_pass = isinstance(error, PlatformError) and (is_outage(error) or error.status == 404)
            if not may_pass or time.time() >= self._failing_since + GRACE:
                await self._fail(resource, message, self._failing_since)
        else:
            self._failing_since, self._repairs, self._warnings = None, {}, {}
            self._adopt(status, entries)
            await self._send_events()

    async def _watched_pass(self, resource: Resource) -> tuple[Status, list[HistoryEntry]]:
        """A slow pass may yet end, so it is left running. The liveness probe ends one that never does."""
        work = asyncio.ensure_future(self._pass())
        try:
            while not (await asyncio.wait([work], timeout=self.world.interval))[0]:
                if time.time() >= self.heartbeat + GRACE:
                    where = f" in the step {self._step}" if self._step else ""
                    message = (
                        f"The operator has been stuck{where} for over {GRACE} s. "
                        "Check the servers that it calls, or restart it."
                    )
                    await self._fail(resource, message, self.heartbeat)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        return work.result()

    async def _fail(self, resource: Resource, message: str, since: float) -> None:
        """Builds on the last status that was accepted, since the newest may be what was refused."""
        generation = resource["metadata"]["generation"]
        if resource["spec"].get("suspend"):
            self._adopt(*summary.suspended(self.status, generation))
        else:
            stalled = time.time() >= since + PATIENCE
            self._adopt(*summary.failed(self.status, generation, message, stalled=stalled))
        # If this is refused too, the metrics and the Event are all that can tell.
        with contextlib.suppress(Exception):
            await self._write(self.status)
        await self._send_events()

    async def _pass(self) -> tuple[Status, list[HistoryEntry]]:
        resource, self._step = self.resource, None
        generation = resource["metadata"]["generation"]
        if _request_of(resource) != self._request:
            # Whatever was tried, or is being tried, was for another spec.
            await self._reset()
            self._request, self._declared = _request_of(resource), None
            self.platform.forget()
            self.memory.forget_results()
        try:
            self._declared = self._declared or self.world.configure(resource)
        except ValidationError as error:
            causes = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            status, entries = summary.invalid(self.status, generation, f"The spec is invalid. {causes}")
        else:
            config = await self._workable(self._declared)
            if self._client and self._client.config != config:
                await self._reset()
                self.memory.forget_results()
            if not self._client:
                self._client = self.world.connect(config, self.secrets)
                self._configs = dict(list((self._configs | {generation: config}).items())[-2:])
            if self._client.spec.suspend:
                await wind_down(await self._stack(resource, self._client))
                status, entries = summary.suspended(self.status, generation)
            else:
                status, entries = await self._walk(resource, self._client)
        handled = annotation(resource, RECONCILE_ANNOTATION)
        return status.model_copy(update={"last_handled_reconcile": handled}), entries

    async def _workable(self, declared: Config) -> Config:
        """The declared config, but with security off while the nodes cannot be given it."""
        if not await security.awaits_security(self.platform, declared, self.status):
            return declared
        plain = security.without_security(declared)
        if declared.spec.suspend or await self.platform.images_without_security():
            return plain
        async with self.world.connect(plain, self.secrets) as client:
            return plain if await security.reports_no_plugin(client.opensearch) else declared

    async def _stack(self, resource: Resource, client: Client) -> Stack:
        await self.secrets.load(operator_keys(client.config))
        stack = Stack(resource, client, self.platform, self.secrets, self.memory, self.status)
        return replace(stack, defers_security=client.config != self._declared)

    async def _walk(self, resource: Resource, client: Client) -> tuple[Status, list[HistoryEntry]]:
        for runner in self._runners.values():
            runner.reap()
        stack = await self._stack(resource, client)
        generation = resource["metadata"]["generation"]
        synced = {step.name: step.synced_generation for step in self.status.steps or ()}
        outcomes = {}
        for name in steps_of(stack):
            self._step, earlier = name, self._configs.get(synced.get(name) or 0)
            with metrics.duration.labels(name).time():
                outcomes[name] = await self._runners[name].run(
                    stack, was_in_sync=synced.get(name) == generation, earlier=earlier
                )
            if name == "OpenSearch" and outcomes[name].state != "InSync":
                # The edit may be restarting it, and what that undoes is missing under both specs.
                self._configs = {generation: client.config}
            self.heartbeat = time.time()
        self._repairs |= {name: text for name, r in self._runners.items() if (text := r.take_repair())}
        self._warnings |= {name: text for name, r in self._runners.items() if (text := r.take_warning())}
        # A pass that was reported as stuck has a newer status to follow than the one that it began with.
        return summary.summarize(
            replace(stack, last_status=self.status), outcomes, self._repairs, self._warnings
        )

    async def _write(self, status: Status) -> None:
        if (body := status.dump()) != self.resource.get("status"):
            self.update(await self.platform.write_status(body))

    def _adopt(self, status: Status, entries: list[HistoryEntry]) -> None:
        if status != self._measured:
            spec = self._client.spec if self._client else None
            metrics.record(self.namespace, self.name, status, entries, spec)
            self._measured, self._changed = status, time.time()
        self.status, self._unsent = status, [*self._unsent, *entries][-summary.HISTORY :]
        for entry in entries:
            log.info("%s: %s", entry.reason, entry.message, extra={"step": entry.step})

    async def _send_events(self) -> None:
        """An Event that is refused is dropped, so that it holds up no other. The history still has it."""
        while self._unsent:
            try:
                entry = self._unsent[0]
                await self.platform.send_event(entry, is_warning=entry.reason in summary.WARNINGS)
            except Exception as error:
                log.warning("The Event %s was not sent. %s", self._unsent[0].reason, error)
                if is_outage(error):
                    return
            del self._unsent[0]


def _request_of(resource: Resource) -> object:
    return resource["metadata"]["generation"], annotation(resource, RECONCILE_ANNOTATION)
