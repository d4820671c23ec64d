"""Faults that only real pods can show. All share the example stack, and leave it as they found it."""

import contextlib
import json

import pytest

from testkit.cluster import ARTICLES, eventually
from tests.e2e.conftest import BORROWED

NOTE = {"id": "repair-note", "title": "Owls", "body": "A barn owl hunts voles by ear."}
OPERATOR = ("--namespace=hybridrag-system", "--selector=app.kubernetes.io/name=hybridrag")


@contextlib.contextmanager
def healing(stack):
    """Gives a list that holds, afterwards, the history from the fault until Ready."""

    def added():
        return [entry for entry in stack.status["history"] if entry not in before]

    before, entries = stack.status["history"], []
    yield entries
    eventually(lambda: any(entry["reason"] == "Ready" for entry in added()), stack.describe)
    entries += stack.wait() and added()
    assert entries[0]["reason"] == "NotReady", entries
    selector = f"--field-selector=involvedObject.kind=HybridRagStack,involvedObject.name={stack.name}"
    events = [event["message"] for event in stack.namespace.get("events", selector)["items"]]
    assert all(any(entry["message"] in event for event in events) for entry in entries[:-1])


def repairs(entries):
    return " ".join(entry["message"] for entry in entries if entry["reason"] == "Repaired")


async def found(stack, query):
    async with stack.mcp() as tools:
        return [hit["id"] for hit in (await tools.hybrid_search(query=query))["hits"]]


@pytest.fixture
async def noted(demo):
    """The stack, with a document that no source could bring back."""
    async with demo.mcp() as tools:
        await tools.index_document(**NOTE)
    yield demo
    alias = demo.wait().status["indexes"][0]["alias"]
    with demo.opensearch() as opensearch:
        opensearch.delete(f"/{alias}/_doc/{NOTE['id']}?refresh=true")


async def test_deleted_and_edited_children_are_restored(noted):
    kubectl, get, token = noted.namespace.kubectl, noted.namespace.get, noted.token
    node = get("pod", "demo-opensearch-0")["metadata"]["uid"]
    with healing(noted) as entries:
        kubectl("patch", "service", "demo-mcp", "--patch", json.dumps({"spec": {"selector": {"by": "hand"}}}))
    assert "Service demo-mcp was edited" in repairs(entries)
    assert "by" not in get("service", "demo-mcp")["spec"]["selector"]

    with healing(noted) as entries:
        kubectl("delete", "statefulset", "demo-opensearch", "--cascade=orphan", "--wait=false")
    assert "StatefulSet demo-opensearch is missing" in repairs(entries)
    assert get("pod", "demo-opensearch-0")["metadata"]["uid"] == node

    with healing(noted) as entries:
        kubectl("scale", "deployment", "demo-mcp", "--replicas=0")
    assert "Deployment demo-mcp was edited" in repairs(entries)

    with healing(noted) as entries:
        kubectl("delete", "secret/demo-mcp", "service/demo-mcp", "deployment/demo-mcp")
    assert all(
        f"{kind} demo-mcp is missing" in repairs(entries) for kind in ("Secret", "Service", "Deployment")
    )
    assert noted.token != token
    # Until the old pod has gone, a port-forward may lead to it.
    eventually(lambda: len(get("pods", "--selector=app.kubernetes.io/component=mcp")["items"]) == 1)
    assert NOTE["id"] in await found(noted, NOTE["body"])


async def test_a_plain_update_waits_out_a_quota_on_jobs_and_is_mended(noted):
    quota = {"metadata": {"name": "no-jobs"}, "spec": {"hard": {"count/jobs.batch": 0}}}
    noted.namespace.apply({"apiVersion": "v1", "kind": "ResourceQuota"} | quota)
    lines = [{"update": {"_id": NOTE["id"]}}, {"doc": {"body": "A fox pounces on mice under the snow."}}]
    with healing(noted) as entries, noted.opensearch() as opensearch:
        try:
            opensearch.post(
                f"/{noted.status['indexes'][0]['alias']}/_bulk",
                content="".join(f"{json.dumps(line)}\n" for line in lines),
                headers={"Content-Type": "application/x-ndjson"},
            ).raise_for_status()
            noted.wait_for_message("another client.*quota")
            assert noted.status["records"][0]["waiting"] == 1
        finally:
            noted.namespace.kubectl("delete", "resourcequota", "no-jobs")
    async with noted.mcp() as tools:
        [hit] = (await tools.hybrid_search(query="fox pounces", k=1))["hits"]
    assert "fox" in hit["passage"] and "1 documents" in repairs(entries)


async def test_a_sync_outlives_a_killed_opensearch_and_a_killed_operator(noted):
    namespace, before = noted.namespace, noted.status
    articles = namespace.get("configmap", ARTICLES["metadata"]["name"])["data"]
    extra = {f"leaflet-{number}.md": f"Leaflet {number} is about rivers." for number in range(3)}
    with healing(noted) as entries:
        namespace.apply(ARTICLES | {"data": articles | extra})
        eventually(lambda: namespace.get("jobs")["items"], noted.describe)
        namespace.kubectl("delete", "pod", "demo-opensearch-0", "--grace-period=1", "--wait=false")
        eventually(lambda: not noted.holds("SearchReady"), noted.describe)
        if not BORROWED:
            noted.cluster.kubectl("delete", "pod", *OPERATOR, "--wait=false")
    try:
        eventually(lambda: noted.status["sources"][0]["documents"] == len(articles | extra), noted.describe)
        eventually(lambda: "vectors" not in noted.status, noted.describe)
        assert "register" not in repairs(entries) and "delete" not in repairs(entries)
        assert noted.status["indexes"] == before["indexes"]
        assert NOTE["id"] in await found(noted, NOTE["body"])
    finally:
        namespace.apply(ARTICLES | {"data": articles})
    eventually(lambda: noted.status["sources"][0]["documents"] == len(articles), noted.describe)
    eventually(lambda: not namespace.get("jobs")["items"], noted.describe)


async def test_a_lost_volume_is_rebuilt_from_the_sources(noted):
    documents = noted.status["sources"][0]["documents"]
    with healing(noted) as entries:
        noted.namespace.kubectl(
            "delete", "pvc/data-demo-opensearch-0", "pod/demo-opensearch-0", "--wait=false"
        )
    assert "documents with no source are gone" in repairs(entries)
    assert noted.status["documents"] == documents
    hits = await found(noted, NOTE["body"])
    assert hits and NOTE["id"] not in hits
