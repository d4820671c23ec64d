"""The real loops and the real sync, with Kubernetes in memory and a scripted LLM.

OpenSearch is the double, under simulated time, or a real one.
"""

import asyncio
import base64
import json
import logging
import time
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import yaml
from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.engines.pipelines.ml_commons import MlCommons
from hybridrag.errors import HybridRagError
from hybridrag.jobs.run import run
from hybridrag.jobs.task import TASK_VARIABLE, parse_task
from hybridrag.readers.parser import Parser
from hybridrag.readers.reading import read_file
from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag.runtime.network import Http
from hybridrag.runtime.secrets import MissingKey
from hybridrag_operator.api.resource import API_VERSION, KIND, RECONCILE_ANNOTATION, config_of
from hybridrag_operator.api.status import Status, status_of
from testkit.double.clock import simulated_time
from testkit.double.kubernetes import Kubernetes, merge
from testkit.double.loopback import serve
from testkit.double.ollama import Ollama
from testkit.double.opensearch import OpenSearch
from testkit.double.own_models import OwnModels
from testkit.rig import kstatus
from testkit.rig.process import Operator
from testkit.servers.server import free_port

NAMESPACE = "test"
LOGIN = "opensearch-login"
ARTICLES = {
    "bees.md": "# Bees\n\nA colony keeps honey in wax cells through the winter.",
    "tides.md": "# Tides\n\nThe moon pulls the ocean into two bulges.",
    "yeast.md": "# Yeast\n\nDough rises as sugar ferments into gas.",
}


async def _read_in_process(parser, file):
    for item in read_file(file, parser.fields):
        yield item


class Rig(logging.Handler):
    """Made by `on_double` or `on_real`. A broken invariant or a logged error fails the test."""

    def __init__(self, *, opensearch_url, archive, ollama, ollama_url, double, interval):
        super().__init__(logging.ERROR)
        self.opensearch_url, self.archive, self.double = opensearch_url, archive, double
        self.ollama, self.ollama_url = ollama, ollama_url
        self.kube = Kubernetes(self._run_job)
        self.own_models = OwnModels(self.kube, ollama, lambda: [double, *self._nodes.values()])
        self.models_url = f"http://127.0.0.1:{free_port()}"
        """With a real OpenSearch, where the stacks look for their model server. By default none is there."""
        self.operator = Operator(self.kube, self.connect, interval)
        self.stacks, self._nodes, self._failures, self._clients = {}, {}, [], []
        self.containers = {}
        """By image, what plays a source's container. Given the folder, it says whether it succeeded."""
        self._external, self._pods_user = {"url": opensearch_url}, None
        self.kube.watchers.append(self._watch_status)
        self.config_map("articles", ARTICLES)

    @asynccontextmanager
    async def _running(self):
        logger = logging.getLogger("hybridrag_operator")
        async with AsyncExitStack() as exits:
            exits.enter_context(patch.object(Parser, "read", _read_in_process))
            self._claims = Path(exits.enter_context(TemporaryDirectory()))
            logger.addHandler(self)
            exits.callback(logger.removeHandler, self)
            exits.push_async_callback(self._close)
            self.operator.start()
            yield self
        self.verify()

    async def _close(self):
        await self.operator.stop()
        await self.kube.close()
        for client in self._clients:
            await client.close()
        if self.double:
            self.double.kill()

    def emit(self, record):
        self._failures.append(record.exc_info[1] if record.exc_info else AssertionError(record.getMessage()))

    def verify(self):
        if self._failures:
            raise self._failures[0]

    def _watch_status(self, body, gone):
        if body["kind"] == KIND and not gone and (stack := self.stacks.get(body["metadata"]["name"])):
            before, after = stack.statuses[-1], status_of(body)
            if after != before:
                stack.statuses.append(after)
                try:
                    if after.conditions:
                        kstatus.check(before, after, body["metadata"]["generation"])
                except AssertionError as error:
                    self._failures.append(AssertionError(f"{error!r} in\n{yaml.safe_dump(after.dump())}"))

    def add_node(self, url):
        """Another double, for stacks that name this URL."""
        node = self._nodes[url] = OpenSearch(self.ollama)
        node.ml.archives = self.double.ml.archives
        return node

    def log_in(self, login, pods="writer"):
        """`login` is the operator's. The pods share its password, and so does `root`, who does the damage."""
        self._pods_user = pods
        self._external |= {"loginSecret": {"name": LOGIN}, "caSecret": {"name": LOGIN}}
        self.secret(LOGIN, login)

    def connect(self, config, secrets=None):
        """A Client as a pod would have it. The rig closes it."""
        node = self._nodes.get(config.opensearch_url, self.double)
        wires = {"opensearch": node.connect(), "http": Http(self.own_models)} if node else {}
        self._clients.append(Client(config, secrets or self._secrets, **wires))
        if not node:
            self._clients[-1].servers.own.url = self.models_url
        return self._clients[-1]

    def _secrets(self, reference, user=None):
        if (reference.name, reference.key) == (LOGIN, "username"):
            return user or self._pods_user
        found = self.kube.get(reference.kind, NAMESPACE, reference.name) or {"data": {}}
        if (value := found["data"].get(reference.key)) is None:
            raise MissingKey(reference)
        return base64.b64decode(value).decode() if reference.kind == "Secret" else value

    async def _run_job(self, job):
        [container] = job["spec"]["template"]["spec"]["containers"]
        variables = {entry["name"]: entry.get("value", "").replace("$$", "$") for entry in container["env"]}
        if container["name"] == "container":
            return await self.containers[container["image"]](self._claim_in(job))
        client = self.connect(Config.model_validate_json(variables[STACK_VARIABLE]), self._mounted_in(job))
        _, attempt, _ = container["args"]
        try:
            with TemporaryDirectory() as empty:
                folder = self._claim_in(job) or self._config_map_in(job, Path(empty))
                return not (await run(client, parse_task(variables[TASK_VARIABLE]), attempt, folder)).error
        except (TransportError, HybridRagError):
            return False
        except Exception as error:
            self._failures.append(error)
            raise

    def _mounted_in(self, job):
        volumes = json.dumps(job["spec"]["template"]["spec"]["volumes"])

        def read(reference):
            if f'"{reference.name}"' not in volumes:
                raise MissingKey(reference)
            return self._secrets(reference)

        return read

    def claim(self, name):
        """The folder that plays this claim."""
        folder = self._claims / name
        folder.mkdir(exist_ok=True)
        return folder

    def _claim_in(self, job):
        claims = [
            volume.get("persistentVolumeClaim") for volume in job["spec"]["template"]["spec"]["volumes"]
        ]
        return next((self.claim(claim["claimName"]) for claim in claims if claim), None)

    def _config_map_in(self, job, folder):
        for volume in job["spec"]["template"]["spec"]["volumes"]:
            if volume["name"] == "volume":
                found = self.kube.get("ConfigMap", NAMESPACE, volume["configMap"]["name"]) or {"data": {}}
                for name, text in found["data"].items():
                    Path(folder, name).write_text(text)
        return folder

    def config_map(self, name, data):
        self.kube.put({"kind": "ConfigMap", "metadata": {"name": name, "namespace": NAMESPACE}, "data": data})

    def secret(self, name, data):
        metadata = {"name": name, "namespace": NAMESPACE}
        self.kube.put({"kind": "Secret", "metadata": metadata, "stringData": data})

    @property
    def direct(self):
        """The changes to the spec that choose `Direct`."""
        return {
            "inference": "Direct",
            "embedding": {"archive": None, "url": self.ollama_url, "model": "words"},
        }

    def apply(self, name="demo", **changes):
        """A stack with an LLM and the source `articles`; `changes` is a merge patch of its spec."""
        spec = {
            "opensearch": {"external": self._external},
            "embedding": {"archive": self.archive},
            "llm": {"url": self.ollama_url, "model": "chat"},
            "sources": [{"name": "articles", "configMap": {"name": "articles"}}],
        }
        self.stacks[name] = Stack(self, name)
        resource = {"apiVersion": API_VERSION, "kind": KIND, "spec": merge(spec, changes)}
        self.kube.put(resource | {"metadata": {"name": name, "namespace": NAMESPACE}})
        return self.stacks[name]


class Stack:
    def __init__(self, rig, name):
        self.rig, self.name = rig, name
        self.statuses = [Status()]
        """Every status that it has had."""
        self._clients = {}

    @property
    def resource(self):
        return self.rig.kube.get(KIND, NAMESPACE, self.name)

    @property
    def status(self):
        return self.statuses[-1]

    @property
    def message(self):
        return self.status.condition("Ready").message if self.status.conditions else ""

    @property
    def events(self):
        """As pairs of reason and message."""
        found = self.rig.kube.all("Event")
        return [(e["reason"], e["message"]) for e in found if e["involvedObject"]["name"] == self.name]

    @property
    def client(self):
        return self.client_of(None)

    def client_of(self, user):
        config = config_of(self.resource)
        if user not in self._clients or self._clients[user].config != config:
            self._clients[user] = self.rig.connect(config, partial(self.rig._secrets, user=user))
        return self._clients[user]

    @property
    def opensearch(self):
        return self.client_of("root").opensearch

    @property
    def ml(self):
        return MlCommons(self.opensearch, self.client.config.prefix)

    @property
    def alias(self):
        return self.client.index().name

    def edit(self, **changes):
        self.rig.kube.patch(self.resource, {"spec": changes})

    def ask_to_reconcile(self, value):
        self.rig.kube.patch(self.resource, {"metadata": {"annotations": {RECONCILE_ANNOTATION: value}}})

    def holds(self, condition):
        current = self.status.observed_generation == self.resource["metadata"]["generation"]
        return current and self.status.holds(condition)

    async def until(self, check, timeout=400):
        """Gives the seconds that it took."""
        started = time.time()
        while not check():
            self.rig.verify()
            assert time.time() < started + timeout, f"Gave up.\n{json.dumps(self.status.dump(), indent=1)}"
            await asyncio.sleep(0.25)
        return time.time() - started

    async def ready(self, timeout=400):
        await self.until(lambda: self.holds("Ready"), timeout)
        return self

    async def at_rest(self, timeout=400):
        """Ready, and left alone by the operator for two of its intervals."""
        operator, deadline = self.rig.operator, time.time() + timeout
        while True:
            await self.ready(deadline - time.time())
            writes = len(operator.writes)
            await asyncio.sleep(max(2 * operator.interval, 2.5))
            if self.holds("Ready") and len(operator.writes) == writes:
                return self
            assert time.time() < deadline, f"The operator keeps writing: {operator.writes[-10:]}"


@asynccontextmanager
async def on_double(models=None):
    """`models` is a model server in Ollama's place."""
    ollama = models or Ollama()
    double, archive = OpenSearch(ollama), {"url": "http://127.0.0.1:8099/model.zip", "sha256": "a" * 64}
    double.ml.archives[archive["url"]] = archive["sha256"]
    urls = {"opensearch_url": "http://127.0.0.1:9200", "ollama_url": "http://127.0.0.1:11434"}
    with simulated_time():
        async with Rig(archive=archive, ollama=ollama, double=double, interval=10, **urls)._running() as rig:
            yield rig


@asynccontextmanager
async def on_real(opensearch_url, archive=None, *, ollama_port=0, interval=1):
    """`archive` has `url` and `sha256`; `Direct` needs none. A `Pipelines` stack sets cluster settings."""
    ollama, archive = Ollama(), archive and {"url": archive.url, "sha256": archive.sha256}
    async with serve(ollama, ollama_port) as ollama_url:
        urls = {"opensearch_url": opensearch_url, "ollama_url": ollama_url}
        rig = Rig(archive=archive, ollama=ollama, double=None, interval=interval, **urls)
        async with rig._running():
            yield rig
