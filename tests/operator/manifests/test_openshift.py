"""OpenShift's default SCC refuses a pod that names a user or a volume group outside its namespace's range."""

import json

import pytest

from hybridrag_operator.install import operator
from hybridrag_operator.manifests.security import PLUGIN_CHECK
from hybridrag_operator.process.main import is_openshift
from testkit.rig.apiserver import kube_of
from testkit.rig.managed import NO_LOGIN, ManagedNode
from testkit.rig.rig import NAMESPACE

IDS = {"runAsUser", "runAsGroup", "fsGroup"}
EVERYTHING = {
    "dashboards": {"enabled": True},
    "backup": {"volume": {"claimName": "backups"}},
    "sources": [{"name": "drive", "container": {"image": "exporter"}}],
}
SCC_API = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "constraints.security.openshift.io"},
    "spec": {
        "group": "security.openshift.io",
        "scope": "Cluster",
        "names": {"kind": "Constraint", "plural": "constraints"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}


def ids_in(workload):
    return {key for key in IDS if f'"{key}"' in json.dumps(workload["spec"]["template"])}


async def run_on(rig, *, is_openshift, opensearch=NO_LOGIN):
    """The ids that each of a stack's components names."""
    await rig.operator.stop()
    rig.operator.installation = rig.operator.installation._replace(is_openshift=is_openshift)
    rig.operator.start()
    found = {}

    def note(body, gone):
        if body["kind"] in ("StatefulSet", "Deployment", "Job"):
            assert body["spec"]["template"]["spec"]["securityContext"]["runAsNonRoot"]
            found[body["metadata"]["labels"]["app.kubernetes.io/component"]] = ids_in(body)

    async def export(folder):
        (folder / "bees.md").write_text("# Bees\n\nA colony keeps honey.")
        return True

    rig.kube.watchers.append(note)
    rig.containers["exporter"] = export
    ManagedNode(rig)
    await rig.apply(opensearch=opensearch, **EVERYTHING).at_rest()
    assert found.keys() >= {"opensearch", "mcp", "dashboards", "container", "sync", "backup"}
    return found


async def test_no_pod_names_a_user_or_a_group_there(simulated):
    assert not any((await run_on(simulated, is_openshift=True)).values())


async def test_elsewhere_pods_name_their_user_and_own_the_volumes_that_they_write(simulated):
    found = await run_on(simulated, is_openshift=False)
    assert all("runAsUser" in ids for ids in found.values())
    assert {name for name, ids in found.items() if "fsGroup" in ids} == {"opensearch", "container", "backup"}


@pytest.mark.parametrize(("scc", "kept"), [("nonroot-v2", IDS), ("restricted-v2", set())])
async def test_a_pod_keeps_its_ids_under_an_scc_that_allows_them(simulated, scc, kept):
    opensearch = NO_LOGIN | {"podAnnotations": {"openshift.io/required-scc": scc}}
    found = await run_on(simulated, is_openshift=True, opensearch=opensearch)
    assert found.pop("opensearch") == kept and not any(found.values())


@pytest.mark.parametrize(
    ("name", "state", "start"),
    [
        (PLUGIN_CHECK, {"terminated": {"exitCode": 1}}, "On OpenShift the official OpenSearch image"),
        ("trust", {"waiting": {"reason": "CreateContainerError"}}, "Pod demo-opensearch-0 cannot start"),
    ],
)
async def test_an_image_that_cannot_run_as_the_assigned_user_says_what_to_set(simulated, name, state, start):
    await run_on(simulated, is_openshift=True)
    status = {"conditions": [], "initContainerStatuses": [{"name": name, "ready": False, "state": state}]}
    simulated.kube.patch(simulated.kube.get("Pod", NAMESPACE, "demo-opensearch-0"), {"status": status})
    stack = simulated.stacks["demo"]
    await stack.until(lambda: not stack.holds("Ready"), 30)
    assert stack.message.startswith(start) and "examples/openshift.yaml" in stack.message


def test_the_operator_names_no_user_anywhere():
    [deployment] = [item for item in operator("image") if item["kind"] == "Deployment"]
    assert not ids_in(deployment)


async def test_openshift_is_known_by_its_api(apiserver, tmp_path):
    (definition := tmp_path / "crd.json").write_text(json.dumps(SCC_API))
    async with kube_of(apiserver) as (_, send):
        assert not await is_openshift(send)
        apiserver.kubectl("create", "--filename", definition)
        apiserver.wait_for_crds()
        try:
            assert await is_openshift(send)
        finally:
            apiserver.kubectl("delete", "--filename", definition)
