import re
import time

import httpx

from testkit.cluster import eventually

KINDS = "hrs,statefulsets,deployments,jobs,pods,services,configmaps,secrets,networkpolicies,pvc"
TWO_PASSES = 22


def versions(stack, opensearch):
    """Everything that a write would change."""
    objects = stack.namespace.get(KINDS)["items"]
    events = stack.namespace.get("events", "--field-selector=involvedObject.kind=HybridRagStack")["items"]
    indexes = opensearch.get("/_stats/indexing?expand_wildcards=all").json()["indices"]
    return {
        "cluster state": opensearch.get("/_cluster/state/version").json()["version"],
        **{(o["kind"], o["metadata"]["name"]): o["metadata"]["resourceVersion"] for o in objects + events},
        **{
            (name, count): index["primaries"]["indexing"][count]
            for name, index in indexes.items()
            for count in ("index_total", "delete_total")
            # OpenSearch writes these by itself.
            if not name.startswith(("top_queries", ".plugins-ml-config"))
        },
    }


def passes(cluster):
    with cluster.forward("hybridrag-system", "deployment/hybridrag-operator", 8080) as url:
        metrics = httpx.get(f"{url}/metrics").text
    return float(re.search(r'step_duration_seconds_count\{step="Checks"\} (\S+)', metrics)[1])


def test_ready_stack_left_alone_causes_no_write(demo):
    eventually(lambda: not demo.namespace.get("jobs")["items"], demo.describe, timeout=60)
    with demo.opensearch() as opensearch:
        before, passes_before = versions(demo, opensearch), passes(demo.cluster)
        time.sleep(TWO_PASSES)
        assert passes(demo.cluster) > passes_before
        assert versions(demo, opensearch) == before


async def test_stack_that_is_deleted_and_applied_again_finds_its_documents(demo):
    # No source holds this document, so only the volume can bring it back.
    async with demo.mcp() as tools:
        await tools.index_document(id="note", title="Parking", body="Bicycles go behind the library.")
    token = demo.token

    demo.namespace.kubectl("delete", "hrs", demo.name, "--cascade=foreground")
    eventually(lambda: not demo.namespace.get("pods")["items"])
    again = demo.namespace.stack(demo.name).wait()

    async with again.mcp() as tools:
        found = await tools.hybrid_search(query="where to leave a bicycle", k=1)
        health = await tools.cluster_health()
        await tools.delete_document(id="note")
    assert [hit["id"] for hit in found["hits"]] == ["note"]
    assert health["indexes"][0]["documents"] == 31
    assert again.token == token
    eventually(lambda: again.status["documents"] == 30, again.describe)
