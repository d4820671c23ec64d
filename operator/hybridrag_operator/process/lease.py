"""A Lease, so that two operators never act at once."""

import asyncio
import contextlib
import logging
import time
from datetime import UTC, datetime

from hybridrag.values import Json
from hybridrag_operator.api.resource import KINDS
from hybridrag_operator.workloads.kubernetes.client import Kube, KubeError

log = logging.getLogger(__name__)

NAME = "hybridrag-operator"
DURATION = 30
GIVE_UP = 20
"""A holder that cannot renew stops this soon, before anyone may take over."""
RENEW = 5
POLL = 1


class Lease:
    """This operator's claim to be the one that acts."""

    def __init__(self, kube: Kube, identity: str) -> None:
        self._kube, self._identity = kube, identity
        self._renewed, self._is_taken = 0.0, False
        # Expiry is timed from when a record was first seen, so that no two clocks are compared.
        self._seen: tuple[object, float] = (None, 0)

    async def acquire(self) -> None:
        while not await self._claim():
            await asyncio.sleep(POLL)

    async def keep(self) -> None:
        """Returns when the Lease can no longer be counted on."""
        with contextlib.suppress(TimeoutError):
            while not self._is_taken:
                async with asyncio.timeout(self._renewed + GIVE_UP - time.monotonic()):
                    await asyncio.sleep(max(POLL, self._renewed + RENEW - time.monotonic()))
                    await self._claim()

    async def release(self) -> None:
        with contextlib.suppress(KubeError):
            lease = await self._kube.get("Lease", NAME, watched=False)
            if lease and lease["spec"].get("holderIdentity") == self._identity:
                await self._kube.replace(lease | {"spec": {}})

    async def _claim(self) -> bool:
        started = time.monotonic()
        spec: Json = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": DURATION,
            "renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
        try:
            if not (lease := await self._kube.get("Lease", NAME, watched=False)):
                new = {
                    "apiVersion": KINDS["Lease"][0],
                    "kind": "Lease",
                    "metadata": {"name": NAME},
                    "spec": spec,
                }
                await self._kube.create(new)
            else:
                if lease["spec"] != self._seen[0]:
                    self._seen = lease["spec"], time.monotonic()
                self._is_taken = lease["spec"].get("holderIdentity") not in (None, "", self._identity)
                if self._is_taken and started - self._seen[1] < DURATION:
                    return False
                # It carries the resourceVersion that was read, so of two claimants one fails.
                await self._kube.replace(lease | {"spec": spec})
        except KubeError as error:
            log.warning("The Lease cannot be claimed. %s", error)
            return False
        self._renewed, self._is_taken = started, False
        return True
