import json
import subprocess
import sys
import time
from pathlib import Path

import httpx

from testkit.cluster import eventually
from tests.e2e.traffic import python_pod


def pods(stack):
    selector = f"--selector=hybridrag.dev/stack={stack.name},app.kubernetes.io/component=mcp"
    return {pod["metadata"]["uid"]: pod for pod in stack.namespace.get("pods", selector)["items"]}


def settled(stack, replicas):
    deployment = stack.namespace.get("deployment", f"{stack.name}-mcp")
    counts = {deployment["status"].get(count) for count in ("replicas", "updatedReplicas", "readyReplicas")}
    return counts == {replicas} and len(pods(stack)) == replicas


def test_two_replicas_survive_a_rolling_update(demo):
    namespace = demo.namespace

    def outcomes():
        return namespace.kubectl("logs", "callers", check=False).splitlines()

    def calls_flow():
        enough = outcomes().count("ok") + 12
        eventually(lambda: outcomes().count("ok") >= enough, outcomes)

    variables = {"URL": f"http://{demo.name}-mcp:8000/mcp", "TOKEN": demo.token}
    namespace.apply(python_pod(demo.cluster, "callers", Path(__file__).with_name("mcp_loop.py"), variables))
    try:
        demo.patch(mcp={"replicas": 2})
        eventually(lambda: settled(demo, 2), demo.describe)
        calls_flow()
        old = pods(demo).keys()
        demo.patch(mcp={"podAnnotations": {"rolled": "once"}})
        eventually(lambda: len(now := pods(demo)) == 2 and not now.keys() & old, demo.describe)
        calls_flow()
        assert set(outcomes()) == {"ok"}
    finally:
        namespace.kubectl("delete", "pod", "callers")
        demo.patch(mcp={"replicas": None, "podAnnotations": None})


def test_a_token_is_added_and_revoked_without_a_restart(demo):
    eventually(lambda: settled(demo, 1), demo.describe)
    before, token = pods(demo), demo.token

    def publish(*tokens):
        patch = json.dumps({"stringData": {"token": "\n".join(tokens)}})
        demo.namespace.kubectl("patch", "secret", f"{demo.name}-mcp", "--patch", patch)

    def status(server, token):
        # A change to the pod makes the kubelet bring the Secret now, and not within its minute.
        name = next(iter(before.values()))["metadata"]["name"]
        demo.namespace.kubectl("annotate", "--overwrite", "pod", name, f"nudged={time.time()}")
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
        return httpx.post(server["url"], json=ping, headers=headers, timeout=60).status_code

    command = [Path(sys.executable).with_name("hybridrag"), "connect", demo.name, "--port=0", "--json"]
    command += ["--namespace", demo.namespace.name]
    with subprocess.Popen(command, env=demo.cluster.environment, stdout=subprocess.PIPE) as connect:
        try:
            server = json.loads(connect.stdout.readline())["mcpServers"][demo.name]
            assert server["headers"] == {"Authorization": f"Bearer {token}"}
            publish(token, "second")
            eventually(lambda: status(server, "second") == 200)
            assert status(server, token) == 200
            publish(token)
            eventually(lambda: status(server, "second") == 401)
        finally:
            connect.terminate()
            publish(token)
    assert pods(demo).keys() == before.keys()
