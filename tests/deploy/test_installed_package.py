"""The command as a user installs it: outside the checkout, with only its declared dependencies."""

import re

from deploy.generate import EXAMPLES
from testkit.servers.server import Server
from tests.deploy.tools import REFERENCE, UV, call, manifests


class Process(Server):
    health_path = "/healthz"

    def __init__(self, state, *command, **environment):
        super().__init__(state)
        self._command, self._environment = command, environment

    def command(self):
        return [*self._command, "--host=127.0.0.1", f"--port={self.port}"]

    def environment(self):
        return self._environment


def test_git_url_installs_the_same_files_as_the_wheel(hybridrag, home):
    def hashes(folder):
        (record,) = folder.glob("hybridrag-*.dist-info/RECORD")
        return set(
            re.findall(r"^hybridrag(?:\w*/|.*/(?:METADATA|entry_points)).*sha256.*", record.read_text(), re.M)
        )

    url = f"git+{(home / 'repository').as_uri()}"
    call(UV, "pip", "install", "--python=venv", "--no-deps", "--target=from-git", url, cwd=home)
    from_git = hashes(home / "from-git")
    assert from_git and from_git == hashes(*home.glob("venv/lib/*/site-packages"))


def test_commands_run(hybridrag, tmp_path):
    assert call(hybridrag, "manifests", "--image", REFERENCE, cwd=tmp_path) == manifests()
    assert "BM25 ranking" in call(hybridrag, "read", EXAMPLES / "articles/bm25.md", cwd=tmp_path)


def test_operator_runs(hybridrag, apiserver, restricted, tmp_path):
    environment = {
        "KUBECONFIG": apiserver.kubeconfig,
        "HYBRIDRAG_IMAGE": REFERENCE,
        "POD_NAMESPACE": restricted,
    }
    apiserver.kubectl("create", "--namespace", restricted, "--filename", EXAMPLES / "minimal.yaml")
    with Process(tmp_path, hybridrag, "operator", "--namespace", restricted, **environment):
        wait = "wait", "--namespace", restricted, "--timeout=2m"
        apiserver.kubectl(*wait, "--for=condition=Reconciling", "hrs/demo")
        apiserver.kubectl(*wait, "--for=create", "statefulset/demo-opensearch")
    assert "demo-opensearch" in apiserver.kubectl("get", "statefulsets", "--namespace", restricted)
    apiserver.kubectl("delete", "--namespace", restricted, "hrs/demo")
