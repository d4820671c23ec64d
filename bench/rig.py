"""The real components that the benchmarks run on, and the product as users start it."""

import contextlib
import gzip
import json
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import psutil

from hybridrag.api.client import Client
from hybridrag.jobs.task import TASK_VARIABLE, IndexTask
from hybridrag.models import names
from hybridrag.records import Document
from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag.runtime.secrets import SECRETS_VARIABLE
from hybridrag.values import Json
from testkit.cache import install
from testkit.provisioning import provision
from testkit.servers.archive import ArchiveServer, archive_file
from testkit.servers.models import ModelServer
from testkit.servers.ollama import Ollama
from testkit.servers.opensearch import OpenSearch
from testkit.servers.server import Server

HYBRIDRAG = str(Path(sys.executable).with_name("hybridrag"))
TOKEN = secrets.token_hex()
NO_PLUGINS = "OPENSEARCH_HOME names no distribution with the ML plugins"
MODELS_NICENESS = 7
"""A fifth of the weight of OpenSearch and of the MCP server, as the CPU requests of their pods give it."""


class Skip(Exception):
    """This benchmark cannot run here."""


class Run(NamedTuple):
    seconds: float
    peak_mib: float
    report: Json


class Command(Server):
    """A `hybridrag` command that serves /healthz."""

    health_path = "/healthz"

    def __init__(self, state: Path, arguments: list[str], variables: dict[str, str]) -> None:
        super().__init__(state)
        self.arguments, self.variables = arguments, variables

    def command(self) -> list[str]:
        return [HYBRIDRAG, *self.arguments, "--host=127.0.0.1", f"--port={self.port}"]

    def environment(self) -> dict[str, str]:
        return self.variables


def _start(config: Config, *arguments: str | Path, **variables: str) -> subprocess.Popen[bytes]:
    environment = os.environ | {STACK_VARIABLE: config.model_dump_json()} | variables
    return subprocess.Popen([HYBRIDRAG, *arguments], env=environment, stdout=subprocess.PIPE)


def _finish(process: subprocess.Popen[bytes]) -> tuple[float, bytes]:
    """Its peak memory in MiB, and its output."""
    peak, output = 0.0, None
    with process:
        while output is None:
            with contextlib.suppress(subprocess.TimeoutExpired, OSError, psutil.NoSuchProcess):
                peak = max(peak, peak_mib(process.pid))
                output, _ = process.communicate(timeout=0.5)
    if process.returncode:
        raise RuntimeError(f"{process.args} failed: {output.decode()}")
    return peak, output


@dataclass
class Rig:
    data: Path
    scratch: Path
    documents: int
    rounds: int
    seconds: int
    peer: Path | None
    evidence: list[Path] = field(default_factory=list)
    pdf: Path | None = None
    large: int = 100_000
    languages: list[Path] = field(default_factory=list)
    repositories: list[str] = field(default_factory=list)
    servers: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    def folder(self) -> Path:
        return self.scratch / secrets.token_hex(4)

    @cached_property
    def opensearch_url(self) -> str:
        url = os.environ.get("HYBRIDRAG_TEST_OPENSEARCH_URL")
        return url or self.servers.enter_context(OpenSearch(self.folder(), is_timed=True)).url

    @cached_property
    def ollama_url(self) -> str:
        if url := os.environ.get("HYBRIDRAG_TEST_OLLAMA_URL"):
            return url
        install("models")
        return self.servers.enter_context(Ollama(self.folder())).url

    @cached_property
    def models_url(self) -> str:
        server = self.servers.enter_context(ModelServer(self.folder(), *names.BUNDLED))
        with contextlib.suppress(FileNotFoundError):  # This kernel does not group processes.
            Path(f"/proc/{server.process.pid}/autogroup").write_text(str(MODELS_NICENESS))
        return server.url

    @property
    def has_plugins(self) -> bool:
        return "OPENSEARCH_HOME" in os.environ

    def on_own_server(self, engine: str, model: str = names.DEFAULT) -> Json:
        """With its revision, an external OpenSearch too takes the default model from the stack's server."""
        if engine == "Pipelines" and not self.has_plugins:
            raise Skip(NO_PLUGINS)
        return {"inference": engine, "embedding": {"model": names.reference(model)}}

    @property
    def direct(self) -> Json:
        return self.on_own_server("Direct")

    @property
    def pipelines(self) -> Json:
        return self.on_own_server("Pipelines")

    @property
    def through_ollama(self) -> Json:
        return {"inference": "Direct", "embedding": {"url": self.ollama_url, "model": "all-minilm:l12"}}

    @cached_property
    def with_archive(self) -> Json:
        """`Pipelines` with MiniLM in fp32 inside ML Commons, as the catalogue has it."""
        if not self.has_plugins:
            raise Skip(NO_PLUGINS)
        server = self.servers.enter_context(ArchiveServer(self.folder(), archive_file()))
        return {"embedding": {"archive": {"url": server.url, "sha256": server.sha256}}}

    @property
    def corpus(self) -> Path:
        return next(self.data.glob("corpus.jsonl*"))

    @cached_property
    def queries(self) -> list[str]:
        return [json.loads(line)["text"] for line in (self.data / "queries.jsonl").read_text().splitlines()]

    def sample(self, count: int | None) -> tuple[Path, list[Document]]:
        """The corpus's first documents, or all, as a file and as themselves."""
        with (gzip.open if self.corpus.suffix == ".gz" else open)(self.corpus, "rt") as corpus:
            lines = list(islice(corpus, count))
        file = self.scratch / f"first-{count}.jsonl"
        file.write_text("".join(lines))
        return file, [Document(id=r["_id"], title=r["title"], body=r["text"]) for r in map(json.loads, lines)]

    @contextlib.asynccontextmanager
    async def stack(self, spec: Json, models_url: str | None = None) -> AsyncIterator[Client]:
        """An empty index, with its model loaded."""
        spec = spec | {"opensearch": {"external": {"url": self.opensearch_url}}}
        name, address = f"b{secrets.token_hex(4)}", models_url or self.models_url
        async with Client(Config(name=name, namespace="bench", spec=spec, models_address=address)) as client:
            await provision(client)
            try:
                yield client
            finally:
                await client.opensearch.indices.delete(index=f"{client.config.prefix}.*")

    def start_sync(self, config: Config, file: Path) -> subprocess.Popen[bytes]:
        """The command, which stores the text."""
        return _start(config, "sync", file, "--json", "--no-wait")

    def start_embedding(self, config: Config) -> subprocess.Popen[bytes]:
        """The Job that the operator would then start."""
        index = config.spec.index_names[0]
        indexes = dict.fromkeys(("reads", "writes"), f"{config.alias(index)}.1")
        task = IndexTask(kind="embed", index=index, pods=config.spec.models.most_pods, **indexes)
        return _start(config, "job", "bench", ".", **{TASK_VARIABLE: task.model_dump_json()})

    def embed(self, config: Config) -> float:
        """Runs that Job to its end, and gives its peak memory."""
        return _finish(self.start_embedding(config))[0]

    def sync(self, config: Config, file: Path) -> Run:
        """The command and then, if it wrote anything, the Job. Their start-up is included."""
        started = time.perf_counter()
        peak, output = _finish(self.start_sync(config, file))
        if (report := json.loads(output))["written"]:
            peak = max(peak, self.embed(config))
        return Run(time.perf_counter() - started, peak, report)

    def evaluate(self, url: str, folder: Path, *options: str) -> Json:
        command = [HYBRIDRAG, "eval", folder, "--url", url, "--token", TOKEN, "--json", *options]
        return json.loads(subprocess.check_output(command))

    @contextlib.contextmanager
    def mcp(self, config: Config) -> Iterator[str]:
        secrets = self.folder()
        file = secrets / "secret" / config.tokens.name / config.tokens.key
        file.parent.mkdir(parents=True)
        file.write_text(TOKEN)
        variables = {STACK_VARIABLE: config.model_dump_json(), SECRETS_VARIABLE: str(secrets)}
        with Command(self.folder(), ["serve"], variables) as server:
            yield server.url


def peak_mib(pid: int) -> float:
    """The resident peaks of a process and its descendants, added up. `getrusage` would count this one's."""
    family = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    statuses = "".join(Path(f"/proc/{member}/status").read_text() for member in family)
    return sum(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses))) / 1024


@contextlib.contextmanager
def timed(into: list[float]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    into.append(time.perf_counter() - started)
