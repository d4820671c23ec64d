"""One `hybridrag up`: the operator's loop on the local platform, until a signal ends it."""

import asyncio
import logging
import os
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from secrets import token_hex
from uuid import uuid4

from hybridrag.errors import HybridRagError, InvalidInput, Unavailable
from hybridrag.runtime.config import MCP_PORT, Config
from hybridrag.spec import Spec
from hybridrag_cli.local import watch
from hybridrag_cli.local.display import Display, can_search
from hybridrag_cli.local.find import LocalStack
from hybridrag_cli.local.form import Form
from hybridrag_operator.api.resource import Metadata, Resource, config_of
from hybridrag_operator.api.status import timestamp
from hybridrag_operator.reconcile.loop import Loop, World
from hybridrag_operator.workloads.local import distribution
from hybridrag_operator.workloads.local.home import Home, Run, write_whole
from hybridrag_operator.workloads.local.platform import Local
from hybridrag_operator.workloads.local.processes import Process, python, trim

NAMESPACE = "local"
REFRESH_SECONDS = 0.1


async def run(load: Callable[[], Form], port: int | None) -> None:
    """`load` reads the folder or the manifest. It is called again after an edit."""
    home = Home.of((form := load()).target)
    display = Display(has_options=form.target.is_dir())
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:  # As under nohup.
        ending = [signal.SIGINT, signal.SIGTERM]
    else:
        ending = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    with ExitStack() as held:
        try:
            home.require_down()
            last = home.run()
            usual = last.port if last else MCP_PORT
            listener = held.enter_context(_listen(usual if port is None else port))
            held.enter_context(home.claimed())
            home.prepare()
            if last and last.config.sockets:
                shutil.rmtree(last.config.sockets, ignore_errors=True)
            # A socket's path has at most about 100 bytes, which rules out the data folder and TMPDIR.
            sockets = held.enter_context(tempfile.TemporaryDirectory(prefix="hybridrag-", dir="/tmp"))
            stack = _Stack(home, form, listener, sockets, display)
        except OSError as error:
            raise Unavailable(f"The stack's data cannot be kept in {home.path}: {error.strerror}.") from None
        work = asyncio.create_task(stack.run(load))
        for number in ending:
            asyncio.get_running_loop().add_signal_handler(number, lambda: work.cancelling() or work.cancel())
        with suppress(asyncio.CancelledError):
            await work
    display.say(f"{form.name} is stopped, and its data is kept.")


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InvalidInput(f"Port {port} cannot be used: {cause}. Choose another with --port.") from None


class _Stack:
    def __init__(
        self, home: Home, form: Form, listener: socket.socket, sockets: str, display: Display
    ) -> None:
        self.home, self.form, self.display, self.sockets = home, form, display, sockets
        self.port = listener.getsockname()[1]
        resource = home.resource()
        if not resource or resource["metadata"]["name"] != form.name:
            created = timestamp(time.time())
            metadata = Metadata(
                name=form.name, namespace=NAMESPACE, uid=str(uuid4()), generation=0, creationTimestamp=created
            )
            resource = Resource(metadata=metadata, spec={})
        self.platform = Local(home, resource, listener)
        self.loop = Loop(World(lambda _: self.platform, configure=self._configure), resource)
        self.platform.on_change = self.loop.child_changed
        self._apply(form)
        logging.basicConfig(filename=home.log("operator"), format="%(asctime)s %(message)s", force=True)
        logging.getLogger("hybridrag_operator").setLevel(logging.INFO)
        logging.raiseExceptions = False  # The disk may fill up.

    def _configure(self, resource: Resource) -> Config:
        return config_of(resource).model_copy(update={"sockets": self.sockets})

    def _apply(self, form: Form) -> None:
        """Each start counts as an edit, so that starting the servers is not taken for a repair."""
        if form.name != self.form.name:
            raise InvalidInput("A running stack cannot be renamed. Stop it first.")
        for note in form.notes:
            if form is self.form or note not in self.form.notes:
                self.display.say(note)
        platform, self.form = self.platform, form
        platform.provide(form.objects)
        platform.folders = form.folders | {
            source.name: platform.folder_of("ConfigMap", source.config_map.name)
            for source in Spec.model_validate(form.spec).sources
            if source.config_map
        }
        metadata = platform.resource["metadata"].copy()
        metadata["generation"] += 1
        mcp = form.spec["mcp"] | {"publicUrl": f"http://127.0.0.1:{self.port}"}
        platform.resource = {**platform.resource, "metadata": metadata, "spec": form.spec | {"mcp": mcp}}
        config = self._configure(platform.resource)
        self.record = Run(target=form.target, port=self.port, config=config)
        platform.save()
        write_whole(self.home.path / "run.json", self.record.model_dump_json(exclude_defaults=True).encode())
        self.loop.update(platform.resource)

    async def run(self, load: Callable[[], Form]) -> None:
        tasks: list[asyncio.Task[None]] = []
        try:
            await self._install()
            self.display.say(f"Starting {self.form.name}. Its data is in {self.home.path}.")
            tasks += map(asyncio.create_task, (self._follow_files(load), self.loop.run(), self._report()))
            await self.platform.keep_spare()
            await asyncio.gather(*tasks)
        finally:
            self.display.busy("Stopping")
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await self.platform.stop()
            self.display.busy("")

    async def _install(self) -> None:
        if distribution.Distribution().is_installed:
            return
        installer = await Process.start(python(distribution.__name__), self.home.log("install"), {})
        try:
            while not (await asyncio.wait([installer.ended], timeout=REFRESH_SECONDS))[0]:
                if not (line := installer.last_line()).endswith("."):  # A sentence is an error.
                    self.display.busy(line)
        finally:
            await installer.stop()
        if installer.code:
            raise Unavailable(installer.how_it_ended())

    async def _report(self) -> None:
        is_up = False
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            trim(self.home.log("operator"))
            status, generation = self.loop.status, self.loop.resource["metadata"]["generation"]
            if status.observed_generation != generation:
                continue
            failures = [one.failure for one in self.platform.servers.by_name.values() if one.failure]
            if failures and not is_up:
                # Later the loop tries again for ever. At the start, someone is waiting for the verdict.
                raise Unavailable(failures[0])
            if not is_up and (is_up := can_search(status)):
                self.display.welcome(self.record.config, LocalStack(self.home, self.record).token())
            self.display.follow(status, failures, is_up=is_up)

    async def _follow_files(self, load: Callable[[], Form]) -> None:
        while True:
            before = watch.stamp(self.form)
            watching = asyncio.create_task(self._watch())
            try:
                # An edit waits while the disk is full, since it could not be stored.
                while watch.stamp(self.form) == before or self.home.lack_of_room():
                    await asyncio.sleep(1)
            finally:
                watching.cancel()
            if self.form.inputs:
                try:
                    self._apply(load())
                    self.display.say(f"Applied the edit of {self.form.target.name}.")
                except (HybridRagError, OSError) as error:
                    self.display.say(f"The edit is not applied, and the stack goes on as it was. {error}")

    async def _watch(self) -> None:
        try:
            await watch.follow(self.form, self._sync)
        except OSError as error:
            self.display.say(f"The files cannot be watched ({error}), so they are read every 10 minutes.")

    def _sync(self, source: str) -> None:
        self.platform.versions[source] = token_hex(8)
        self.loop.child_changed()
