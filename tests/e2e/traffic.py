"""Continuous searches and writes from inside the cluster, and the account of them afterwards."""

import contextlib
import json
import secrets
from collections import Counter
from pathlib import Path

from testkit.cluster import ARTICLES, eventually

FEW_ARTICLES = ARTICLES | {"data": {name: ARTICLES["data"][name] for name in ("bm25.md", "hnsw.md")}}
SMALL_NODE = {
    "resources": {"requests": {"cpu": "10m"}},
    "env": [{"name": "OPENSEARCH_JAVA_OPTS", "value": "-Xms1g -Xmx1g -XX:TieredStopAtLevel=1"}],
}


def python_pod(cluster, name, program, variables, secret=None):
    """A pod of the operator's image that runs one file, with a Secret at `/<name>`."""
    operator = ("get", "deployment/hybridrag-operator", "--namespace=hybridrag-system", "--output=json")
    template = json.loads(cluster.kubectl(*operator))["spec"]["template"]["spec"]
    container = {
        "name": "python",
        "image": template["containers"][0]["image"],
        "command": ["python", "-u", "-c", Path(program).read_text()],
        "env": [{"name": key, "value": value} for key, value in variables.items()],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "secret", "mountPath": f"/{name}"}] if secret else [],
    }
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 0,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 1000,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "volumes": [{"name": "secret", "secret": {"secretName": secret}}] if secret else [],
    }
    metadata = {"name": name, "labels": {"app": name}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


class Traffic:
    def __init__(self, stack):
        self.stack, self.pod = stack, f"traffic-{secrets.token_hex(2)}"

    def calls(self):
        log = self.stack.namespace.kubectl("logs", self.pod, check=False)
        return [json.loads(line) for line in log.splitlines()]

    def flow(self):
        """Until a few more writes have been made."""

        def writes():
            return sum(tool == "index_document" for tool, _, _ in self.calls())

        enough = writes() + 3
        eventually(lambda: writes() >= enough, self.stack.describe)

    def failures(self):
        return [call for call in self.calls() if call[2]]

    def stop(self):
        self.flow()
        # The pod can end before `touch` has reported back.
        self.stack.namespace.kubectl("exec", self.pod, "--", "touch", "/tmp/stop", check=False)
        eventually(lambda: self.stack.namespace.get("pod", self.pod)["status"]["phase"] == "Succeeded")


@contextlib.contextmanager
def traffic(stack):
    """Afterwards, every acknowledged write must be in the index and every acknowledged delete gone."""
    flow = Traffic(stack)
    variables = {"URL": f"http://{stack.name}-mcp:8000/mcp", "TOKEN": stack.token, "RUN": flow.pod}
    program = Path(__file__).with_name("traffic_loop.py")
    stack.namespace.apply(python_pod(stack.cluster, flow.pod, program, variables))
    try:
        flow.flow()
        yield flow
    finally:
        flow.stop()

    last = {id: (tool, error) for tool, id, error in flow.calls() if id}
    with stack.opensearch() as opensearch:
        alias = stack.status["indexes"][0]["alias"]
        found = opensearch.post(f"/{alias}/_mget?_source=false", json={"ids": list(last)}).json()["docs"]
    wrong = [
        record
        for record, (tool, error) in zip(found, last.values(), strict=True)
        if not error and record["found"] != (tool == "index_document")
    ]
    print(Counter((tool, error) for tool, _, error in flow.calls()))
    assert not wrong
