"""Runs the Jobs of a real API server as processes, and notes what each kind of them took."""

import asyncio
import contextlib
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import psutil

from bench.rig import peak_mib
from hybridrag.values import Json
from hybridrag_operator.api.resource import COMPONENT_LABEL, TASK_LABEL, is_leaving
from hybridrag_operator.api.status import timestamp
from hybridrag_operator.workloads.kubernetes.client import Kube, KubeError

COMPONENTS = ("sync", "upkeep", "backup")


class Kubelet:
    """Each folder in `claims` plays the claim of its name."""

    def __init__(self, kube: Kube, claims: Path) -> None:
        self.kube, self.claims = kube, claims
        self.peaks: dict[str, float] = defaultdict(float)
        """In MiB, by a Job's task."""
        self._pods: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        async with asyncio.TaskGroup() as pods:
            while True:
                for component in COMPONENTS:
                    for job in await self.kube.find("Job", {COMPONENT_LABEL: component}, watched=False):
                        if (uid := job["metadata"]["uid"]) not in self._pods:
                            self._pods[uid] = pods.create_task(self._pod(job))
                        elif is_leaving(job):
                            self._pods[uid].cancel()
                            await self._patch(job, "", {"metadata": {"finalizers": None}})
                await asyncio.sleep(1)

    async def _pod(self, job: Json) -> None:
        spec, labels = job["spec"]["template"]["spec"], job["metadata"]["labels"]
        [container], task = spec["containers"], labels.get(TASK_LABEL, labels[COMPONENT_LABEL])
        variables = {entry["name"]: entry.get("value", "").replace("$$", "$") for entry in container["env"]}
        claims = [one["persistentVolumeClaim"] for one in spec["volumes"] if "persistentVolumeClaim" in one]
        mount = self.claims / (claims[0]["claimName"] if claims else "")
        process = await asyncio.create_subprocess_exec(
            # The last argument is the folder where its pod would mount the volume.
            *(Path(sys.executable).with_name("hybridrag"), *container["args"][:-1], mount),
            env=os.environ | variables,
            stdout=sys.stderr,
        )
        try:
            while process.returncode is None:
                with contextlib.suppress(OSError, psutil.NoSuchProcess):
                    self.peaks[task] = max(self.peaks[task], peak_mib(process.pid))
                await asyncio.sleep(0.5)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
        now = timestamp(time.time())
        endings = ("FailureTarget", "Failed") if process.returncode else ("SuccessCriteriaMet", "Complete")
        status = {"startTime": now, "conditions": [{"type": ending, "status": "True"} for ending in endings]}
        await self._patch(
            job, "/status", {"status": status | {"completionTime": None if process.returncode else now}}
        )

    async def _patch(self, job: Json, part: str, changes: Json) -> None:
        try:
            await self.kube.patch("Job", job["metadata"]["name"] + part, changes)
        except KubeError as error:
            if error.status != 404:
                raise
