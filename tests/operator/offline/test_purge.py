import json
import secrets

from hybridrag.opensearch.connection import connect_to
from hybridrag_operator.api.resource import Names
from testkit.double.kubernetes import merge
from testkit.rig.apiserver import kube_of, manifest, settle
from testkit.rig.scene import NOTES, hybridrag


def remaining(apiserver, kind):
    """With no controller to lift its finalizers, a deleted object is only marked."""
    found = [item["metadata"] for item in json.loads(apiserver.kubectl("get", kind, "-o=json"))["items"]]
    return {metadata["name"] for metadata in found if "deletionTimestamp" not in metadata}


async def test_purge_lists_asks_and_deletes_only_what_the_deleted_stack_owned(
    apiserver, opensearch_url, models, tmp_path
):
    name, prefix = f"s{secrets.token_hex(4)}", f"p{secrets.token_hex(4)}"
    spec = merge(
        {"opensearch": {"prefix": prefix, "external": {"url": opensearch_url}}, "insights": {}},
        models.spec("first-64"),
    )
    file = tmp_path / "stacks.yaml"
    file.write_text(json.dumps({"kind": "List", "items": [manifest(name, spec), manifest("rival", spec)]}))
    await settle(apiserver, name, spec, NOTES)

    async def purge(name, answer):
        return await hybridrag("purge", name, "-f", file, kubeconfig=apiserver.kubeconfig, stdin=answer)

    async with connect_to(opensearch_url) as opensearch:
        await opensearch.indices.create(index=f"{prefix}.foreign.1")
        assert "still exists" in (await purge(name, "y\n")).output
        apiserver.kubectl("delete", "hrs", name)
        assert f"belongs to the stack default/{name}" in (await purge("rival", "y\n")).output

        declined = await purge(name, "n\n")
        assert declined.code == 1
        assert [line.split() for line in declined.output.splitlines()[1:6]] == [
            ["index", f"{prefix}.documents.1"],
            ["index", f"{prefix}._insights.1"],
            ["template", f"{prefix}.documents"],
            ["index", f"{prefix}._sync.1"],
            ["token", f"{name}-mcp"],
        ]
        assert (await opensearch.count(index=f"{prefix}.documents"))["count"] == len(NOTES)

        assert (await purge(name, "y\n")).code == 0
        assert list(await opensearch.indices.get(index=f"{prefix}.*")) == [f"{prefix}.foreign.1"]
        assert not await opensearch.indices.exists_index_template(name=f"{prefix}.documents")
        await opensearch.indices.delete(index=f"{prefix}.foreign.1")
    assert f"{name}-mcp" not in remaining(apiserver, "secrets")


async def test_purge_deletes_retained_claims_but_not_those_of_others_or_a_secret_of_the_user(apiserver):
    gone, other = (Names(f"s{secrets.token_hex(4)}") for _ in range(2))
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    async with kube_of(apiserver) as (kube, _):
        for names in (gone, other):
            metadata = {"name": names.claim(0), "labels": names.selector("opensearch")}
            await kube.create({"kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
        await kube.create({"kind": "Secret", "metadata": {"name": gone.of("mcp")}})
    assert (await hybridrag("purge", gone.stack, "--yes", kubeconfig=apiserver.kubeconfig)).code == 0
    assert remaining(apiserver, "pvc") & {gone.claim(0), other.claim(0)} == {other.claim(0)}
    assert gone.of("mcp") in remaining(apiserver, "secrets")
