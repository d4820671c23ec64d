"""Two `hybridrag operator` processes on a real API server, with only the rights that they are given."""

import json
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from hybridrag_operator.process.lease import NAME
from testkit.cache import ROOT
from testkit.servers.apiserver import ApiServer, Etcd
from testkit.servers.server import Server

HYBRIDRAG = Path(sys.executable).with_name("hybridrag")
SYSTEM = "hybridrag-system"
STACK = {
    "apiVersion": "hybridrag.dev/v1alpha1",
    "kind": "HybridRagStack",
    "metadata": {"name": "demo", "namespace": "default"},
}


class Operator(Server):
    health_path = "/healthz"

    def __init__(self, state, kubeconfig):
        super().__init__(state)
        self.kubeconfig, self.identity = kubeconfig, state.name

    def command(self):
        address = ["--host=127.0.0.1", f"--port={self.port}"]
        return [HYBRIDRAG, "operator", "--image=hybridrag:test", f"--identity={self.identity}", *address]

    def environment(self):
        """It runs as a user with no name, as it may on OpenShift."""
        (self.state / "sitecustomize.py").write_text("import getpass\ndel getpass.getuser\n")
        return {"KUBECONFIG": str(self.kubeconfig), "POD_NAMESPACE": SYSTEM, "PYTHONPATH": str(self.state)}

    @property
    def is_acting(self):
        return 'stack="demo"' in httpx.get(f"{self.url}/metrics", trust_env=False).text


def eventually(check, timeout=120):
    deadline = time.monotonic() + timeout
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.fixture
def api(tmp_path):
    """One of its own, since it is killed and the operator watches every namespace."""
    if sys.platform != "linux":
        pytest.skip("kube-apiserver is packaged for Linux only")
    with Etcd(tmp_path / "etcd") as etcd, ApiServer(tmp_path / "api", etcd) as server:
        server.kubectl("apply", "--server-side", "--kustomize", ROOT / "deploy/kustomize/base")
        server.wait_for_crds()
        yield server


def test_one_operator_acts_at_a_time_through_a_handover_and_an_absent_api_server(api, tmp_path):
    def get(*what):
        return json.loads(api.kubectl("get", *what, "--output=json", "--ignore-not-found") or "{}")

    def is_restored():
        api.kubectl("delete", "service", "demo-mcp")
        eventually(lambda: get("service", "demo-mcp"))
        return True

    token = api.kubectl("create", "token", "hybridrag-operator", f"--namespace={SYSTEM}").strip()
    first, second = (Operator(tmp_path / name, api.write_kubeconfig("operator", token)) for name in "ab")
    nowhere = {"opensearch": {"external": {"url": f"{first.url}/no-opensearch"}}}
    (tmp_path / "stack.json").write_text(json.dumps(STACK | {"spec": nowhere}))
    api.kubectl("apply", "--filename", tmp_path / "stack.json")

    with ExitStack() as running:
        running.enter_context(first)
        eventually(lambda: first.is_acting and get("service", "demo-mcp"))
        running.enter_context(second)
        assert is_restored() and not second.is_acting
        assert get("lease", NAME, f"--namespace={SYSTEM}")["spec"]["holderIdentity"] == "a"

        first.stop()
        assert first.process.returncode == 0
        assert get("lease", NAME, f"--namespace={SYSTEM}")["spec"].get("holderIdentity") != "a"
        eventually(lambda: second.is_acting)

        # It cannot know that nobody else has the Lease, so it exits, and the kubelet would start it again.
        api.kill()
        assert second.process.wait(timeout=120) == 1
        api.start()
        second.start()
        assert is_restored()

    lines = (first.log.read_text() + second.log.read_text()).splitlines()
    assert not [line for line in lines if "forbidden" in line or "Traceback" in line]
    assert [line for line in lines if not line.startswith("{")] == [
        "hybridrag: The Lease could not be renewed, so this operator has stopped."
    ]
    assert "finalizers" not in get("hrs", "demo")["metadata"]
