"""The kopf handlers. They only start, wake and stop loops, so kopf adds no finalizer or annotation."""

import asyncio
import time
from typing import Any

import kopf

from hybridrag.values import Json
from hybridrag_operator.api.resource import GROUP, KINDS, PLURAL, STACK_LABEL, VERSION, Resource, is_leaving
from hybridrag_operator.reconcile.loop import Loop, World

WATCHED = ("StatefulSet", "Deployment", "Service", "Job", "Pod", "NetworkPolicy", "PodDisruptionBudget")
SILENCE = 900
"""No step's calls take this long, even when each of them times out."""


class Loops:
    """The running loop of each stack."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._closed = False
        self._running: dict[tuple[str, str], tuple[Loop, asyncio.Task[None]]] = {}

    @property
    def alive(self) -> bool:
        return all(
            not task.exception()
            if task.done()
            else time.time() - loop.heartbeat < SILENCE + self.world.interval
            for loop, task in self._running.values()
        )

    async def stack_changed(self, resource: Resource, *, deleted: bool) -> None:
        metadata = resource["metadata"]
        key = metadata["namespace"], metadata["name"]
        # Argo CD deletes in the foreground: the stack lingers, and must not remake its children.
        deleted = deleted or is_leaving(resource)
        if key in self._running:
            loop, task = self._running[key]
            is_same = loop.resource["metadata"]["uid"] == metadata["uid"]
            if not deleted and is_same and not task.done():
                loop.update(resource)
            elif is_same or not deleted:
                await self._stop(key)
        if not deleted and not self._closed and key not in self._running:
            loop = Loop(self.world, resource)
            self._running[key] = loop, asyncio.create_task(loop.run())

    def child_changed(self, child: Json) -> None:
        metadata = child["metadata"]
        if running := self._running.get((metadata["namespace"], metadata.get("labels", {}).get(STACK_LABEL))):
            running[0].child_changed()

    async def close(self) -> None:
        self._closed = True
        await asyncio.gather(*map(self._stop, list(self._running)))

    async def _stop(self, key: tuple[str, str]) -> None:
        _, task = self._running.pop(key)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def configure(loops: Loops) -> tuple[kopf.OperatorRegistry, kopf.OperatorSettings]:
    registry, settings = kopf.OperatorRegistry(), kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False

    @kopf.on.login(registry=registry)
    def login(**arguments: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_via_client(**arguments)

    @kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)
    async def stack_event(event: Any, **_: Any) -> None:
        await loops.stack_changed(event["object"], deleted=event["type"] == "DELETED")

    async def child_event(event: Any, **_: Any) -> None:
        loops.child_changed(event["object"])

    for kind in WATCHED:
        kopf.on.event(*KINDS[kind], registry=registry, id=kind)(child_event)
        settings.watching.label_selectors[KINDS[kind]] = STACK_LABEL
    return registry, settings
