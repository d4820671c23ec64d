"""A cluster with real pods, its namespaces and its stacks, driven through kubectl as a user would."""

import base64
import contextlib
import json
import os
import re
import secrets
import ssl
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path

import httpx
import yaml
from fastmcp import Client
from fastmcp.client.transports import SSETransport, StreamableHttpTransport

from hybridrag_operator.api.resource import is_leaving
from hybridrag_operator.steps.certificates.authority import Authority
from testkit.cache import CACHE, ROOT, program
from testkit.servers.opensearch import QUICK_JVM

TIMEOUT = 420
ARTICLES, DEMO = yaml.safe_load_all((ROOT / "examples/demo.yaml").read_text())
# A node in a test never lives long enough to gain from the optimizing compiler.
QUICK_START = {"opensearch": {"env": [{"name": "OPENSEARCH_JAVA_OPTS", "value": QUICK_JVM}]}}


def merged(base, patch):
    """A JSON merge patch: None removes a key."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    return {
        k: v
        for k, v in (base | {k: merged(base.get(k), v) for k, v in patch.items()}).items()
        if v is not None
    }


def eventually(check, describe=lambda: "", timeout=TIMEOUT):
    """The first true result of `check`."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, f"Gave up after {timeout} s.\n{describe()}"
        time.sleep(1)
    return result


class Cluster:
    def __init__(self, name):
        self.state = CACHE / "clusters" / name
        self.kubeconfig = self.state / "kubeconfig"
        self.environment = os.environ | {"HYBRIDRAG_CLUSTER": name, "KUBECONFIG": str(self.kubeconfig)}
        self._kubectl = program("kubectl")

    @property
    def route(self):
        return (self.state / "route").read_text().strip()

    @cached_property
    def spec(self):
        """The example's spec, fitted to this cluster's images and models."""
        fitted = merged(DEMO, yaml.safe_load((self.state / "overlay.yaml").read_text()))
        return merged(fitted["spec"], QUICK_START)

    @property
    def inference(self):
        return self.spec.get("inference", "Pipelines")

    @property
    def has_security_plugin(self):
        return self.spec["opensearch"].get("security") != {"enabled": False}

    def run(self, *command, stdin=None, check=True, **environment):
        done = subprocess.run(
            command, input=stdin, env=self.environment | environment, capture_output=True, text=True, cwd=ROOT
        )
        assert not (check and done.returncode), f"{command} failed:\n{done.stdout}{done.stderr}"
        return done

    def kubectl(self, *arguments, **options):
        return self.run(self._kubectl, *arguments, **options).stdout

    def hybridrag(self, *arguments, **options):
        return self.run(Path(sys.executable).with_name("hybridrag"), *arguments, **options)

    def image(self, name, **environment):
        """Builds and loads an image on the node route. See dev/node/build."""
        image = self.run("dev/node/build", name, **environment).stdout.strip()
        self.run("dev/node/ctl", "load", image)
        return image

    @contextlib.contextmanager
    def forward(self, namespace, target, port):
        """Gives a loopback URL. It leads to one pod, and dies with it."""
        command = [self._kubectl, "port-forward", "--namespace", namespace, target, f":{port}"]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())
                assert address, f"{target} in {namespace} cannot be forwarded"
                yield f"http://{address[0]}"
            finally:
                process.kill()

    @contextlib.contextmanager
    def namespace(self):
        namespace = Namespace(self, f"e2e-{secrets.token_hex(3)}")
        self.kubectl("create", "namespace", namespace.name)
        try:
            yield namespace.restrict()
        finally:
            self.kubectl("delete", "namespace", namespace.name, "--wait=false")


class Namespace:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name

    def restrict(self):
        label = "pod-security.kubernetes.io/enforce=restricted"
        self.cluster.kubectl("label", "--overwrite", "namespace", self.name, label)
        return self

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl("--namespace", self.name, *arguments, **options)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))

    def secret(self, name):
        return {
            key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()
        }

    def put_secret(self, name, values):
        self.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values})

    def apply(self, *objects):
        self.kubectl(
            "apply", "--server-side", "--force-conflicts", "--filename=-", stdin=yaml.safe_dump_all(objects)
        )

    def stack(self, name="demo", **changes):
        """Applies the example's stack with `changes` merged into its spec. Its ConfigMap is ARTICLES."""
        self.apply(DEMO | {"metadata": {"name": name}, "spec": merged(self.cluster.spec, changes)})
        return Stack(self, name)


class Stack:
    def __init__(self, namespace, name):
        self.cluster, self.namespace, self.name = namespace.cluster, namespace, name

    def get(self):
        return self.namespace.get("hrs", self.name)

    @property
    def status(self):
        return self.get()["status"]

    def patch(self, **changes):
        self.namespace.kubectl(
            "patch", "hrs", self.name, "--type=merge", "--patch", json.dumps({"spec": changes})
        )

    def holds(self, condition):
        stack = self.get()
        wanted = {"type": condition, "status": "True", "observedGeneration": stack["metadata"]["generation"]}
        return any(wanted.items() <= found.items() for found in stack["status"].get("conditions", ()))

    def wait(self, condition="Ready", timeout=TIMEOUT):
        eventually(lambda: self.holds(condition), self.describe, timeout)
        return self

    def wait_until_drained(self):
        """Ready comes as soon as the new pods serve. Those they replaced take some seconds more to end."""

        def draining():
            pods = self.namespace.get("pods", f"--selector=hybridrag.dev/stack={self.name}")["items"]
            return any(is_leaving(pod) for pod in pods)

        eventually(lambda: not draining(), self.describe)
        return self

    def wait_for_message(self, pattern, timeout=TIMEOUT):
        """Until `kubectl get hrs -o wide` matches."""
        row = ("get", "hrs", self.name, "--output=wide")
        eventually(lambda: re.search(pattern, self.namespace.kubectl(*row)), self.describe, timeout)

    def describe(self):
        log = ("logs", "--namespace=hybridrag-system", "deployment/hybridrag-operator", "--tail=30")
        return "\n".join(
            [
                yaml.safe_dump(self.status),
                self.namespace.kubectl("get", "pods,pvc"),
                self.cluster.kubectl(*log, check=False),
            ]
        )

    @property
    def token(self):
        return self.namespace.secret(f"{self.name}-mcp")["token"]

    def mcp_url(self):
        return self.cluster.forward(self.namespace.name, f"service/{self.name}-mcp", 8000)

    @contextlib.asynccontextmanager
    async def mcp(self, path="/mcp", token=None):
        transport = {"/mcp": StreamableHttpTransport, "/sse": SSETransport}[path]
        with self.mcp_url() as url:
            async with Client(transport(url + path, auth=token or self.token), timeout=TIMEOUT) as client:
                yield Tools(client)

    @contextlib.contextmanager
    def opensearch(self, login="root"):
        """With security on, `login` is one of the stack's, `admin` for its certificate, or None for none."""
        options = {}
        if security := self.status.get("security"):
            trusted = self.namespace.get("configmap", security["caConfigMap"])["data"]["ca.crt"]
            options = {"verify": ssl.create_default_context(cadata=trusted)}
            if login == "admin":
                self.authority.admin.present_with(options["verify"])
            elif login:
                options["auth"] = login, self._password(login)
        with self.cluster.forward(self.namespace.name, f"service/{self.name}-opensearch", 9200) as url:
            url = url.replace("http", "https") if security else url
            with httpx.Client(base_url=url, timeout=TIMEOUT, **options) as client:
                yield client

    @property
    def authority(self):
        return Authority.read(self.namespace.secret(f"{self.name}-opensearch-ca"))

    def _password(self, login):
        """`root` may do everything, and is made here."""
        if login != "root":
            return self.namespace.secret(f"{self.name}-opensearch-{login}")["password"]
        user = {"password": secrets.token_urlsafe(32), "opendistro_security_roles": ["all_access"]}
        with self.opensearch("admin") as admin:
            admin.put("/_plugins/_security/api/internalusers/root", json=user).raise_for_status()
        return user["password"]


class Tools:
    """`await tools.hybrid_search(query=...)` gives that tool's structured result."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, tool):
        async def call(**arguments):
            return (await self.client.call_tool(tool, arguments)).structured_content

        return call
