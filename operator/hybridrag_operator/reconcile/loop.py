"""The loop of one stack: woken by events and a timer, it walks the steps and writes the status."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ValidationError

from hybridrag.api.client import Client
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader
from hybridrag.values import Json
from hybridrag_operator.api.resource import API_VERSION, KIND, RECONCILE_ANNOTATION, config_of
from hybridrag_operator.api.status import HistoryEntry, Status, status_of
from hybridrag_operator.kube.client import Kube, KubeError, Send
from hybridrag_operator.kube.objects import annotation, is_leaving
from hybridrag_operator.kube.secrets import KubeSecrets, references
from hybridrag_operator.observation.memory import Memory
from hybridrag_operator.observation.stack import Installation, Stack
from hybridrag_operator.reconcile import metrics, summary
from hybridrag_operator.reconcile.logs import current_stack
from hybridrag_operator.reconcile.runner import Runner
from hybridrag_operator.steps import STEPS, steps_of

log = logging.getLogger(__name__)

UNSETTLED_INTERVAL, UNSETTLED_SECONDS = 2, 60
"""For the first minute of a wait for something that no watch reports, the loop looks more often."""
LEAST_PAUSE = 0.05


@dataclass(frozen=True)
class World:
    """What the loops are given from outside."""

    send: Send
    operator: Installation
    interval: float = 10
    connect: Callable[[Config, SecretReader], Client] = Client


class Loop:
    """Keeps one stack in sync for as long as it exists."""

    def __init__(self, world: World, resource: Json) -> None:
        self.world, self.resource = world, resource
        self.namespace, self.name = resource["metadata"]["namespace"], resource["metadata"]["name"]
        self.kube = Kube(world.send, self.namespace)
        self.secrets = KubeSecrets(self.kube)
        self.status = status_of(resource)
        self.memory = Memory(llm_proof=self.status.llm_proof)
        self.heartbeat = self._changed = time.time()
        self._woken = asyncio.Event()
        self._request: object = None
        self._client: Client | None = None
        self._runners: dict[str, Runner] = {}
        self._unsent: list[HistoryEntry] = []
        self._measured: Status | None = None

    def update(self, resource: Json) -> None:
        """Takes the newest body. The loop's own status writes do not wake it."""
        if resource["metadata"]["generation"] >= self.resource["metadata"]["generation"]:
            self.resource = resource
        if _request_of(resource) != self._request or "conditions" not in resource.get("status", {}):
            self._woken.set()

    def child_changed(self) -> None:
        self.kube.forget()
        self._woken.set()

    async def run(self) -> None:
        """Until the stack is deleted, or the task is cancelled."""
        current_stack.set(f"{self.namespace}/{self.name}")
        try:
            while await self._exists():
                self.heartbeat = started = time.time()
                self._woken.clear()
                try:
                    await self._pass()
                except KubeError as error:
                    log.warning("%s", error)
                except Exception:
                    log.exception("The pass failed.")
                await asyncio.sleep(LEAST_PAUSE)
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(self._next_pass(started) - time.time()):
                        await self._woken.wait()
        finally:
            await self._reset()
            metrics.forget(self.namespace, self.name)

    async def _exists(self) -> bool:
        """A watch that reconnects reports no deletion that it missed, so the loop looks for itself."""
        with contextlib.suppress(KubeError):
            found = await self.kube.get(KIND, self.name)
            if not found or found["metadata"]["uid"] != self.resource["metadata"]["uid"]:
                return False
        return not is_leaving(self.resource)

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
        if self._client:
            await self._client.close()
        self._client, self._runners = None, {}

    async def _pass(self) -> None:
        resource = self.resource
        generation = resource["metadata"]["generation"]
        if _request_of(resource) != self._request:
            # Whatever was tried, or is being tried, was for another spec.
            await self._reset()
            self._request = _request_of(resource)
            self.kube.forget()
            self.memory.forget_results()
        try:
            self._client = self._client or self.world.connect(config_of(resource), self.secrets)
        except ValidationError as error:
            causes = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            status, entries = summary.invalid(self.status, generation, f"The spec is invalid. {causes}")
        else:
            if self._client.spec.suspend:
                status, entries = summary.suspended(self.status, generation)
            else:
                status, entries = await self._walk(resource, self._client)
        status = status.model_copy(
            update={"last_handled_reconcile": annotation(resource, RECONCILE_ANNOTATION)}
        )
        await self._publish(status, entries)

    async def _walk(self, resource: Json, client: Client) -> tuple[Status, list[HistoryEntry]]:
        if not self._runners:
            self._runners = {name: Runner(step, self._woken.set) for name, step in STEPS.items()}
        for runner in self._runners.values():
            runner.reap()
        await self.secrets.load(references(client.spec))
        stack = Stack(
            resource, client, self.kube, self.secrets, self.world.operator, self.memory, self.status
        )
        synced = {step.name: step.synced_generation for step in self.status.steps or ()}
        outcomes = {}
        for name in steps_of(stack):
            with metrics.duration.labels(name).time():
                outcomes[name] = await self._runners[name].run(
                    stack, was_in_sync=synced.get(name) == resource["metadata"]["generation"]
                )
            self.heartbeat = time.time()
        repairs = {name: text for name, runner in self._runners.items() if (text := runner.take_repair())}
        return summary.summarize(stack, outcomes, repairs)

    async def _publish(self, status: Status, entries: list[HistoryEntry]) -> None:
        if status != self._measured:
            metrics.record(self.namespace, self.name, status, entries)
            self._measured, self._changed = status, time.time()
        self.status, self._unsent = status, [*self._unsent, *entries][-summary.HISTORY :]
        for entry in entries:
            log.info("%s: %s", entry.reason, entry.message, extra={"step": entry.step})
        uid = self.resource["metadata"]["uid"]
        if (body := status.dump()) != self.resource.get("status"):
            patch = [
                {"op": "test", "path": "/metadata/uid", "value": uid},
                {"op": "add", "path": "/status", "value": body},
            ]
            self.update(await self.kube.patch(KIND, f"{self.name}/status", patch))
        while self._unsent:
            await self.kube.create(self._event(self._unsent[0]))
            del self._unsent[0]

    def _event(self, entry: HistoryEntry) -> Json:
        about = {"apiVersion": API_VERSION, "kind": KIND, "name": self.name, "namespace": self.namespace}
        return {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": f"{self.name}-"},
            "involvedObject": about | {"uid": self.resource["metadata"]["uid"]},
            "type": "Warning" if entry.reason in summary.WARNINGS else "Normal",
            "reason": entry.reason,
            "message": f"{entry.step}: {entry.message}" if entry.step else entry.message,
            "source": {"component": "hybridrag"},
            "firstTimestamp": entry.time,
            "lastTimestamp": entry.time,
            "count": 1,
        }


def _request_of(resource: Json) -> object:
    return resource["metadata"]["generation"], annotation(resource, RECONCILE_ANNOTATION)
