"""A source whose own container fills a folder. Its Job, the filler, runs first, and the sync's after it."""

import time
from dataclasses import dataclass
from functools import partial

from hybridrag.spec import Container
from hybridrag.values import Json
from hybridrag_operator.kube.objects import condition, is_leaving
from hybridrag_operator.manifests import container
from hybridrag_operator.observation.findings import Finding, Findings, Waiting
from hybridrag_operator.observation.jobs import pod_of, pods_of, request_of
from hybridrag_operator.observation.objects import applied
from hybridrag_operator.steps.documents.source import SourceSync


@dataclass
class ContainerSync(SourceSync):
    """A filler that has failed stays until the next one starts, so that its log can be read."""

    filler: Json | None = None

    @property
    def settings(self) -> Container:
        assert self.source.container
        return self.source.container

    async def observe(self) -> Findings:
        claim = container.claim(self.stack.config, self.source.name, self.settings)
        finding = await applied(self.stack, claim, watched=False)
        if finding:
            yield finding
        # A claim is not deleted while a pod names it, and a sync of an empty folder would delete documents.
        if isinstance(finding, Waiting) and (job := self.job or self.filler) and not is_leaving(job):
            yield self._next(
                "has lost its folder", "stop its Job", partial(self.stack.kube.delete, "Job", job)
            )
        elif not finding:
            async for found in super().observe():
                yield found

    async def _next_move(self) -> Finding | None:
        if not (filler := self.filler):
            return await super()._next_move()
        if is_leaving(filler):
            return await super()._next_move() if self.job else self._wait("its container is being removed.")
        asked, remove = request_of(filler), partial(self.stack.kube.delete, "Job", filler)
        if self.job:
            return self._next("has filled its folder", "remove its container", remove)
        if not self._is_for_this_spec(asked):
            return self._next("has changed", "stop its container", remove)
        if condition(filler, "Complete"):
            return self._next("has filled its folder", "sync it", partial(self._create, self._job(asked)))
        if condition(filler, "Failed"):
            if self._has_recorded(filler):
                return await super()._next_move()
            record = partial(self._record_failure, asked, await self._why_failed(filler))
            return self._next("has a failed container", "record it", record)
        pod = await pod_of(self.stack, filler, self._filler(asked), "container")
        if pod.is_outdated:
            return self._next("has changed", "stop its container", remove)
        if not pod.has_started and pod.trouble:
            self.trouble = pod.trouble
            return self._wait(pod.trouble)
        # Its timeout ends it, so it does not stall the stack meanwhile.
        return self._wait("its container is filling the folder.", pod.has_started and time.time() // 60)

    async def _why_failed(self, filler: Json) -> str:
        """The log may hold a secret, so the status only points to it."""
        cause = "Its container was stopped."
        for pod in await pods_of(self.stack, filler):
            states = [entry["state"] for entry in pod["status"].get("containerStatuses", ())]
            ended: Json = next((state["terminated"] for state in states if "terminated" in state), {})
            if pod["status"].get("reason") == "DeadlineExceeded":
                cause = f"Its container did not end within {self.settings.timeout}. Raise container.timeout."
            elif ended.get("reason") == "OOMKilled":
                cause = "Its container ran out of memory. Raise container.resources.limits.memory."
            elif ended.get("reason") == "StartError":
                return (
                    f"Its container cannot start: {ended.get('message', '')[-200:]}. Check container.command."
                )
            elif ended:
                cause = f"Its container exited with code {ended['exitCode']}."
        log = f"kubectl logs -n {self.stack.config.namespace} job/{filler['metadata']['name']}"
        return f"{cause} Nothing was deleted. `{log}` shows its log."

    def _filler(self, request: str) -> Json:
        return container.job(self.stack.config, self.source.name, self.settings, request)

    async def _start(self, wanted: str) -> None:
        if self.filler:
            await self.stack.kube.delete("Job", self.filler)
        else:
            await self._create(self._filler(wanted))
