"""Keeps a local stack's three servers running: what a Deployment and its probes do on Kubernetes."""

import asyncio
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import httpx

from hybridrag.errors import Unavailable
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SECRETS_VARIABLE
from hybridrag_operator.findings import Cause, Drift, Findings, Waiting
from hybridrag_operator.manifests import mcp, models
from hybridrag_operator.workloads.local import opensearch
from hybridrag_operator.workloads.local.home import Home
from hybridrag_operator.workloads.local.processes import Process, python, trim
from hybridrag_operator.workloads.platform import McpServer, ModelServer, OpenSearch, ServerState, Workload

POLL_SECONDS, PROBE_SECONDS = 0.05, 3
SILENCE = 60
"""Seconds after which a server that answers no probe is restarted."""


@dataclass(frozen=True)
class Program:
    """What a server should be running, and where it answers."""

    command: list[str]
    variables: Mapping[str, str]
    health: str
    socket: str | None = None
    fds: tuple[int, ...] = ()


@dataclass
class Server:
    """One process, and what is known of its health."""

    subject: str
    log: Path
    on_change: Callable[[], None]
    program: Program | None = None
    process: Process | None = None
    has_answered: bool = False
    """Whether the present process has."""
    failure: str | None = None
    """Why the last start failed, if it did."""
    _silent_since: float | None = field(default=None, init=False)

    @property
    def is_alive(self) -> bool:
        return bool(self.process and self.process.code is None)

    async def drift(self, wanted: Program, *, may_replace: bool = True) -> Drift | None:
        trim(self.log)
        start, restart = (
            {"start it": partial(self.start, wanted)},
            {"restart it": partial(self.restart, wanted)},
        )
        if self.process and not self.is_alive and self.has_answered:
            return Drift(self.subject, f"has stopped. {self.process.how_it_ended().rstrip('.')}", start)
        if not self.is_alive:
            return Drift(self.subject, "is not running", start)
        if wanted != self.program and may_replace:
            return Drift(self.subject, "runs with earlier settings", restart, Cause.CHANGE)
        if not self.has_answered:
            return Drift(self.subject, "is starting", {"wait for it": self._until_it_answers}, Cause.CHANGE)
        self._silent_since = None if await self._answers() else self._silent_since or time.monotonic()
        if self._silent_since and time.monotonic() > self._silent_since + SILENCE:
            return Drift(self.subject, f"has not answered for {SILENCE} s", restart)
        return None

    async def restart(self, program: Program) -> None:
        await self.stop()
        await self.start(program)

    async def start(self, program: Program) -> None:
        if program.socket:
            Path(program.socket).unlink(missing_ok=True)
        try:
            process = await Process.start(program.command, self.log, program.variables, fds=program.fds)
        except OSError as error:
            self.failure = f"{self.subject} cannot be started: {error}."
            raise Unavailable(self.failure) from None
        self.program, self.process, self.has_answered, self._silent_since = program, process, False, None
        process.ended.add_done_callback(lambda _: self.on_change())
        await self._until_it_answers()

    async def _until_it_answers(self) -> None:
        assert self.process
        while not await self._answers():
            if not self.is_alive:
                self.failure = f"{self.subject} ended as it started. {self.process.how_it_ended()}"
                raise Unavailable(self.failure)
            await asyncio.sleep(POLL_SECONDS)
        self.has_answered, self.failure = True, None

    async def _answers(self) -> bool:
        assert self.program
        transport = httpx.AsyncHTTPTransport(uds=self.program.socket, verify=False)
        with suppress(httpx.TransportError):
            async with httpx.AsyncClient(transport=transport, timeout=PROBE_SECONDS) as client:
                # 408 is from an OpenSearch that works, though a shard does not. The step tells of that.
                return (await client.get(self.program.health)).status_code in (200, 408)
        return False

    async def stop(self) -> None:
        if self.process:
            await self.process.stop()
        self.process = None


class Servers:
    """OpenSearch and the model server listen on Unix sockets. The MCP server has the only port."""

    def __init__(self, home: Home, port: socket.socket, on_change: Callable[[], None]) -> None:
        """`port` stays open while the MCP server restarts, so that no other program can take it."""
        self._home, self._port, self._was_full = home, port, False
        subjects = {"opensearch": "OpenSearch", "models": "The model server", "mcp": "The MCP server"}
        self.by_name = {name: Server(one, home.log(name), on_change) for name, one in subjects.items()}
        opensearch.configure(home)

    def state(self, name: str) -> ServerState | None:
        if not (process := (server := self.by_name[name]).process):
            return None
        return ServerState(server.is_alive and server.has_answered, instances={name: str(process.pid)})

    async def keep(self, config: Config, workload: Workload) -> Findings:
        finding: Drift | Waiting | None = None
        match workload:
            case OpenSearch():
                finding = await self._opensearch(config)
            case ModelServer():
                finding = await self._models(config, workload)
            case McpServer():
                fd, health = self._port.fileno(), f"{config.mcp_url}/healthz"
                command = python("hybridrag_cli", "serve", f"--fd={fd}")
                program = Program(command, self._with_secrets(mcp.variables(config)), health, fds=(fd,))
                finding = await self.by_name["mcp"].drift(program)
        if finding:
            yield finding

    async def _opensearch(self, config: Config) -> Drift | Waiting | None:
        server, path = self.by_name["opensearch"], config.socket("opensearch")
        assert path
        health = f"{config.opensearch_url}/_cluster/health?wait_for_status=yellow&timeout=2s"
        program = Program(opensearch.command(self._home, path), opensearch.VARIABLES, health, path)
        if lack := self._home.lack_of_room():
            self._was_full = True
            return Waiting("The disk", f"{lack} Until then nothing is indexed, and nothing is lost.")
        if not self._was_full:
            return await server.drift(program)

        async def restart() -> None:
            """A shard that could not be written to stays failed until then."""
            await server.restart(program)
            self._was_full = False

        return Drift(server.subject, "had a full disk", {"restart it": restart})

    async def _models(self, config: Config, wanted: ModelServer) -> Drift | None:
        server, path = self.by_name["models"], config.socket("models")
        if not (wanted.required or wanted.optional):
            if server.process and not wanted.waits_for:
                return Drift(server.subject, "is no longer needed", {"stop it": server.stop}, Cause.CHANGE)
            return None
        optional = (f"--optional={model}" for model in wanted.optional)
        command = python("hybridrag_cli", "serve-models", f"--socket={path}", *optional, *wanted.required)
        variables = self._with_secrets(models.variables(config))
        program = Program(command, variables, f"{config.models_url}/healthz", path)
        return await server.drift(program, may_replace=not wanted.waits_for)

    def _with_secrets(self, variables: dict[str, str]) -> dict[str, str]:
        return variables | {SECRETS_VARIABLE: str(self._home.secrets)}

    async def stop(self) -> None:
        await asyncio.gather(*(server.stop() for server in self.by_name.values()))
