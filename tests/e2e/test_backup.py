import json
import os
import secrets

import pytest

from testkit.cluster import Namespace, eventually
from testkit.servers.seaweedfs import KEYS
from tests.e2e.traffic import FEW_ARTICLES, SMALL_NODE

NOTE = {"id": "note", "title": "Parking", "body": "Bicycles go behind the library."}


def run(stack, command, *arguments, **options):
    return stack.cluster.hybridrag(
        command, stack.name, *arguments, "--namespace", stack.namespace.name, **options
    )


def restore_of(stack, backup):
    """Waits until the stack has restored this backup and synced."""

    def ended():
        restores = stack.status.get("backup", {}).get("restores", ())
        return next((one for one in restores if one.get("backup") == backup and "sourcesSynced" in one), None)

    restore = eventually(ended, stack.describe)
    stack.wait()
    return restore["documents"], restore["embedded"]


async def finds_the_note(stack):
    async with stack.mcp() as tools:
        found = await tools.hybrid_search(query="where to leave a bicycle", k=1)
    return [hit["id"] for hit in found["hits"]] == ["note"] and "warning" not in found


async def test_a_deleted_index_comes_back_from_a_volume(demo):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = {
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "backups"},
        "spec": spec,
    }
    demo.namespace.apply(claim)
    try:
        async with demo.mcp() as tools:
            await tools.index_document(**NOTE)
        demo.patch(backup={"volume": {"claimName": "backups"}, "schedule": "0 0 29 2 *"})
        name = json.loads(run(demo, "backup", "--json").stdout)["backup"]
        with demo.opensearch() as opensearch:
            opensearch.delete(f"/{demo.status['indexes'][0]['serving']}").raise_for_status()
        assert restore_of(demo, name) == (31, 0) and await finds_the_note(demo)
    finally:
        demo.patch(backup=None)
        async with demo.wait().mcp() as tools:
            await tools.delete_document(id="note")
    eventually(lambda: demo.status["documents"] == 30, demo.describe)


@pytest.mark.skipif(not os.environ.get("HYBRIDRAG_TEST_SCALE"), reason="HYBRIDRAG_TEST_SCALE=1 runs it")
async def test_the_same_manifest_brings_everything_back(cluster, s3_on_node):
    namespace = Namespace(cluster, f"e2e-{secrets.token_hex(3)}")

    def create_namespace():
        cluster.kubectl("create", "namespace", namespace.name)
        namespace.restrict().apply(FEW_ARTICLES)
        namespace.put_secret("s3", KEYS)

    def delete_namespace():
        cluster.kubectl("delete", "namespace", namespace.name)

    def apply(**changes):
        backup = {"bucket": bucket, "schedule": "0 0 29 2 *"}
        return namespace.stack(opensearch=SMALL_NODE, llm=None, checks=[], backup=backup, **changes)

    def back_up():
        return json.loads(run(stack, "backup", "--json").stdout)["backup"]

    create_namespace()
    try:
        _, bucket = s3_on_node.new_bucket(namespace)
        stack = apply().wait()
        async with stack.mcp() as tools:
            await tools.index_document(**NOTE)
        first = back_up()

        delete_namespace()
        create_namespace()
        stack = apply()
        assert restore_of(stack, first) == (3, 0) and await finds_the_note(stack)

        second = back_up()
        namespace.kubectl("delete", "pvc/data-demo-opensearch-0", "pod/demo-opensearch-0")
        assert restore_of(stack, second) == (3, 0) and await finds_the_note(stack)

        async with stack.mcp() as tools:
            await tools.delete_document(id="note")
        assert [line.split()[0] for line in run(stack, "restore").stdout.splitlines()] == [
            "NAME",
            second,
            first,
        ]
        assert ": 1 restored" in run(stack, "restore", first).stdout and await finds_the_note(stack)

        namespace.kubectl("delete", "hrs", "demo", "--cascade=foreground")
        purged = run(stack, "purge", "--yes").stdout
        stay, deleted = purged.split("left these behind")
        assert first in stay and second in stay and "data-demo-opensearch-0" in deleted
        eventually(lambda: not namespace.get("pvc")["items"])
        other_model = {"url": cluster.spec["llm"]["url"], "model": "all-minilm:l6"}
        stack = apply(inference="Direct", embedding=other_model)
        assert restore_of(stack, second) == (3, 3) and await finds_the_note(stack)
    finally:
        delete_namespace()
