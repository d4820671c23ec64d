"""A live stack gets security, and then goes through every rotation under traffic. The tests run in order."""

import json
import time
from unittest.mock import patch

import httpx
import pytest
import yaml

from testkit.cluster import DEMO, eventually, merged
from testkit.servers.secure import NO_SECURITY_PLUGIN
from tests.e2e.traffic import FEW_ARTICLES, SMALL_NODE, traffic

API = "/_plugins/_security/api"
NOTE = {"id": "note", "title": "Parking", "body": "Bicycles go behind the library."}
ON, OFF = {"security": None}, {"security": {"enabled": False}}


@pytest.fixture(scope="module")
def stack(cluster):
    if not cluster.has_security_plugin:
        pytest.skip(NO_SECURITY_PLUGIN)
    with cluster.namespace() as namespace:
        namespace.apply(FEW_ARTICLES)
        yield namespace.stack(opensearch=SMALL_NODE | OFF, checks=[]).wait()


def plan(stack, **edit):
    proposed = DEMO | {"metadata": {"name": "demo"}, "spec": merged(stack.get()["spec"], edit)}
    arguments = ("plan", "--file=-", "--namespace", stack.namespace.name, "--json")
    return json.loads(
        stack.cluster.hybridrag(*arguments, stdin=yaml.safe_dump(proposed), check=False).stdout
    )[0]


def servers(stack):
    pods = stack.namespace.get("pods", "--selector=app.kubernetes.io/component in (opensearch,mcp)")["items"]
    return {(pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]) for pod in pods}


def serial(stack):
    """Of the certificate that a new connection gets."""
    with stack.opensearch(None) as opensearch, opensearch.stream("GET", "/") as reply:
        connection = reply.extensions["network_stream"].get_extra_info("ssl_object")
        return int(connection.getpeercert()["serialNumber"], 16)


async def test_an_image_without_the_plugin_is_named_and_goes_on_serving(cluster, request):
    if cluster.has_security_plugin:
        pytest.skip("needs an image without the security plugin")
    demo = request.getfixturevalue("demo")
    before = servers(demo)
    demo.patch(opensearch=ON)
    try:
        demo.wait("Stalled").wait_for_message("lacks the plugin opensearch-security")
        async with demo.mcp() as tools:
            assert (await tools.hybrid_search(query="BM25"))["hits"]
        assert demo.holds("SearchReady")
    finally:
        demo.patch(opensearch=OFF)
    assert servers(demo.wait()) == before


async def test_turning_it_on_is_announced_and_keeps_all_data(stack):
    async with stack.mcp() as tools:
        await tools.index_document(**NOTE)
    indexes = stack.status["indexes"]
    assert "All OpenSearch pods restart together" in plan(stack, opensearch=ON)["consequences"][0]

    stack.patch(opensearch=ON, mcp={"access": [{"name": "team", "sources": ["articles"], "write": True}]})
    stack.wait().wait_until_drained()
    async with stack.mcp() as tools:
        assert (await tools.hybrid_search(query="where to leave a bicycle"))["hits"][0]["id"] == "note"
        # Each of these makes a kind of request of its own, which the pods' role must allow.
        assert (await tools.hybrid_search(query="bicylces"))["searched_instead"]
        assert not (await tools.hybrid_search(query="bicycle 자전거 보관"))["keyword_only"]
        assert (await tools.list_documents(contains="icycl"))["total"] == 1
        assert all(model["ready"] for model in (await tools.cluster_health())["models"])
    async with stack.mcp(token=stack.namespace.secret("demo-mcp-team")["token"]) as tools:
        assert (await tools.list_documents())["total"] == len(FEW_ARTICLES["data"])
    assert stack.status["indexes"] == indexes and not stack.status["repairs"]


def test_nobody_gets_in_without_a_login_and_each_login_only_so_far(stack):
    alias = stack.status["indexes"][0]["alias"]
    requests = [
        ("GET", "/", None),
        ("GET", "/_cluster/health", None),
        ("POST", f"/{alias}/_search", {"query": {"match": {"body": "bicycles"}}}),
        ("PUT", f"/{alias}/_doc/plain", {"title": "Owls", "body": "A barn owl hunts voles."}),
        ("DELETE", f"/{alias}/_doc/plain", None),
        ("PUT", f"/{alias}/_settings", {"index.blocks.write": None}),
        ("PUT", "/elsewhere", None),
        ("GET", f"{API}/internalusers", None),
    ]
    for login, allowed in {None: 0, "reader": 3, "writer": 5, "operator": 6}.items():
        with stack.opensearch(login) as opensearch:
            codes = [
                opensearch.request(method, path, json=body).status_code for method, path, body in requests
            ]
        assert all(code < 300 for code in codes[:allowed]), (login, codes)
        assert set(codes[allowed:]) == {403 if login else 401}, (login, codes)
    with (
        stack.cluster.forward(stack.namespace.name, "service/demo-opensearch", 9200) as url,
        pytest.raises(httpx.TransportError),
    ):
        httpx.get(url)


def test_a_certificate_and_the_passwords_are_renewed_with_no_failed_call_and_no_restart(stack):
    before, kubectl = servers(stack.wait()), stack.namespace.kubectl
    hosts = [f"demo-opensearch.{stack.namespace.name}.svc", "127.0.0.1"]
    with traffic(stack) as flow:
        first, login = serial(stack), stack.namespace.secret("demo-opensearch-pods")["login"]
        for layer in ("transport", "http"):
            with patch("time.time", return_value=time.time() - 70 * 86400):
                old = stack.authority.issue(layer, hosts)
            aged = {"stringData": {"tls.crt": old.chain, "tls.key": old.key}}
            kubectl(
                "patch",
                "secret",
                f"demo-opensearch-{layer}",
                "--patch-file=/dev/stdin",
                stdin=json.dumps(aged),
            )
        kubectl("delete", "secret", *(f"demo-opensearch-{name}" for name in ("operator", "writer", "reader")))
        eventually(lambda: serial(stack) not in (first, old.certificate.serial_number), stack.describe)

        def has_new_login():
            file = "/etc/hybridrag/secret/demo-opensearch-pods/login"
            return kubectl("exec", "deployment/demo-mcp", "--", "cat", file) != login

        eventually(has_new_login, stack.describe)
        stack.wait()
    assert not flow.failures() and servers(stack) == before


def test_a_deleted_user_and_an_edited_role_are_repaired(stack):
    repairs = stack.wait().status["repairs"]
    with stack.opensearch("admin") as admin:
        role = admin.get(f"{API}/roles/hybridrag_reader").json()
        admin.put(f"{API}/roles/hybridrag_reader", json={"cluster_permissions": ["*"]}).raise_for_status()
        admin.delete(f"{API}/internalusers/operator").raise_for_status()
        eventually(lambda: stack.status["repairs"] > repairs, stack.describe)
        stack.wait()
        assert admin.get(f"{API}/roles/hybridrag_reader").json() == role


def test_plan_reads_it_and_a_rollout_loses_nothing(stack):
    edit, before = {"retrieval": {"passageWords": 30}}, stack.status["indexes"][0]["serving"]
    planned = plan(stack, **edit)
    assert planned["is_complete"] and "are re-embedded into a new index" in planned["consequences"][0]
    with traffic(stack) as flow:
        stack.patch(**edit)
        stack.wait()
    assert not flow.failures() and stack.status["indexes"][0]["serving"] != before


def test_a_new_ca_takes_over_with_no_failed_call(stack):
    before = servers(stack.wait_until_drained())
    with traffic(stack) as flow:
        first = serial(stack)
        stack.namespace.kubectl("delete", "secret", "demo-opensearch-ca")
        eventually(lambda: serial(stack) != first, stack.describe)
        stack.wait()
    assert not flow.failures() and servers(stack) == before
    with stack.opensearch("admin") as admin:
        assert sum(name.startswith("pods-") for name in admin.get(f"{API}/internalusers").json()) == 1


def test_no_secret_is_in_a_status_an_event_a_log_or_a_pod(stack):
    kubectl = stack.namespace.kubectl
    # The pods that made the traffic were given the stack's token.
    kubectl("delete", "pods", "--selector=app")
    told = kubectl("get", "hrs,events,all,configmaps", "--output=yaml")
    told += kubectl("logs", "--selector=hybridrag.dev/stack", "--all-containers", "--tail=-1")
    told += stack.cluster.kubectl("logs", "--namespace=hybridrag-system", "deployment/hybridrag-operator")
    kept = [
        value.splitlines()[1] if key.endswith(".key") else value
        for body in stack.namespace.get("secrets")["items"]
        for key, value in stack.namespace.secret(body["metadata"]["name"]).items()
        if key != "username" and not key.endswith(".crt")
    ]
    assert len(kept) == 10 and not [value for value in kept if value in told]


def test_a_removed_entry_is_refused_and_purge_leaves_no_secret(stack):
    headers = {"authorization": f"Bearer {stack.namespace.secret('demo-mcp-team')['token']}"}
    stack.patch(mcp={"access": None})
    with stack.wait().wait_until_drained().mcp_url() as url:
        assert httpx.post(f"{url}/mcp", headers=headers).status_code == 401
    stack.namespace.kubectl("delete", "hrs", "demo", "--cascade=foreground")
    stack.cluster.hybridrag("purge", "demo", "--namespace", stack.namespace.name, "--yes")
    eventually(lambda: not stack.namespace.get("secrets,pvc")["items"])
