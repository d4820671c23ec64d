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
from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag.runtime.secrets import SECRETS_VARIABLE
from hybridrag.spec import Network
from hybridrag.spec.model_server import Hub
from hybridrag_operator.findings import Cause, Drift, Findings, Waiting
from hybridrag_operator.manifests import mcp, models
from hybridrag_operator.workloads.local import opensearch
from hybridrag_operator.workloads.local.home import Home
from hybridrag_operator.workloads.local.processes import Process, python, trim
from hybridrag_operator.workloads.platform import McpServer, ModelServer, OpenSearch, ServerState, Workload

POLL_SECONDS, PROBE_SECONDS = 0.05, 3
SILENCE = 30
"""Seconds after which a server that answers no probe is restarted."""
STARTING = ".new"
"""A server's socket has this suffix until it answers, so that the one which it replaces serves until then."""


@dataclass(frozen=True)
class Program:
    """What a server should be running, and where it answers."""

    command: list[str]
    variables: Mapping[str, str]
    health: str
    socket: str | None = None
    fds: tuple[int, ...] = ()
    prepare: Callable[[], None] = field(default=lambda: None, compare=False)

    async def answers(self, suffix: str = "") -> bool:
        transport = httpx.AsyncHTTPTransport(uds=self.socket and self.socket + suffix, verify=False)
        with suppress(httpx.TransportError):
            async with httpx.AsyncClient(transport=transport, timeout=PROBE_SECONDS) as client:
                # 408 is from an OpenSearch that works, though a shard does not. The step tells of that.
                return (await client.get(self.health)).status_code in (200, 408)
        return False


@dataclass
class Server:
    """The process that has answered, if any has, and what is known of its health."""

    subject: str
    log: Path
    on_change: Callable[[], None]
    program: Program | None = None
    process: Process | None = None
    failure: str | None = None
    """Why the last start failed, while that is still wanted."""
    _starting: Process | None = field(default=None, init=False)
    _silent_since: float | None = field(default=None, init=False)

    @property
    def is_alive(self) -> bool:
        return bool(self.process and self.process.code is None)

    async def drift(
        self, wanted: Program, *, may_replace: bool = True, overlaps: bool = False
    ) -> Drift | None:
        """With `overlaps`, a process with earlier settings is stopped only once its successor answers."""
        trim(self.log)
        start = partial(self.start, wanted)
        if not (self.process and self.program):
            return Drift(self.subject, "is not running", {"start it": start})
        if not self.is_alive:
            ending = self.process.how_it_ended().rstrip(".")
            return Drift(self.subject, f"has stopped. {ending}", {"start it": start})
        if wanted != self.program and may_replace:
            restart = {"restart it": start if overlaps else partial(self.restart, wanted)}
            return Drift(self.subject, "runs with earlier settings", restart, Cause.CHANGE)
        self.failure = None
        self._silent_since = None if await self.program.answers() else self._silent_since or time.monotonic()
        if self._silent_since and time.monotonic() > self._silent_since + SILENCE:
            return Drift(self.subject, "does not answer", {"restart it": partial(self.restart, wanted)})
        return None

    async def restart(self, program: Program) -> None:
        await self.stop()
        await self.start(program)

    async def start(self, program: Program) -> None:
        has_answered = False
        if self._starting:
            await self._starting.stop()
        try:
            program.prepare()
            if program.socket:
                Path(program.socket + STARTING).unlink(missing_ok=True)
            new = self._starting = await Process.start(
                program.command, self.log, program.variables, fds=program.fds
            )
            while not await program.answers(STARTING):
                if new.code is not None:
                    self.failure = f"{self.subject} ended as it started. {new.how_it_ended()}"
                    raise Unavailable(self.failure)
                await asyncio.sleep(POLL_SECONDS)
            if program.socket:
                Path(program.socket + STARTING).replace(program.socket)
            has_answered = True
        except OSError as error:
            self.failure = f"{self.subject} cannot be started: {error}."
            raise Unavailable(self.failure) from None
        finally:
            if self._starting and not has_answered:  # An edit may have cancelled this.
                self._starting.kill()
        old, self.process, self.program = self.process, new, program
        self._starting = self._silent_since = self.failure = None
        new.ended.add_done_callback(lambda _: self.on_change())
        if old:
            await old.stop()

    async def stop(self) -> None:
        await asyncio.gather(*(process.stop() for process in (self.process, self._starting) if process))
        self.process = self._starting = None


class Servers:
    """OpenSearch and the model server listen on Unix sockets. The MCP server has the only port."""

    def __init__(self, home: Home, port: socket.socket, on_change: Callable[[], None]) -> None:
        """`port` stays open while the MCP server restarts, so that no other program can take it."""
        self._home, self._port, self._was_full = home, port, False
        subjects = {"opensearch": "OpenSearch", "models": "The model server", "mcp": "The MCP server"}
        self.by_name = {name: Server(one, home.log(name), on_change) for name, one in subjects.items()}

    def state(self, name: str) -> ServerState | None:
        if not (process := (server := self.by_name[name]).process):
            return None
        return ServerState(server.is_alive, instances={name: str(process.pid)})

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
        command, configure = (
            opensearch.command(self._home, path + STARTING),
            partial(opensearch.configure, self._home),
        )
        program = Program(command, opensearch.VARIABLES, health, path, prepare=configure)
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
        command = python(
            "hybridrag_cli", "serve-models", f"--socket={path}{STARTING}", *optional, *wanted.required
        )
        variables = self._with_secrets(models.variables(config))
        if (config.spec.network, config.spec.models.hub) == (Network(), Hub()):
            del variables[STACK_VARIABLE]  # Then HTTPS_PROXY and the like say how to reach the hub.
        program = Program(command, variables, f"{config.models_url}/healthz", path)
        return await server.drift(program, may_replace=not wanted.waits_for, overlaps=True)

    def _with_secrets(self, variables: dict[str, str]) -> dict[str, str]:
        return variables | {SECRETS_VARIABLE: str(self._home.secrets)}

    async def stop(self) -> None:
        await asyncio.gather(*(server.stop() for server in self.by_name.values()))
