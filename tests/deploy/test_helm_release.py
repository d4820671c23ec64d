"""Helm against an API server of its own, since a release owns the CRD and ClusterRoles."""

import json
import shutil
import sys

import pytest
import yaml

from deploy.generate import CHART, EXAMPLES
from testkit.servers.apiserver import ApiServer, Etcd
from tests.deploy.tools import helm, run

OPERATOR = "system:serviceaccount:ops:hybridrag-operator"
CRD = "crd/hybridragstacks.hybridrag.dev"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("kube-apiserver is packaged for Linux only")
    folder = tmp_path_factory.mktemp
    with Etcd(folder("etcd")) as etcd, ApiServer(folder("apiserver"), etcd) as server:
        for name in ("ops", "team-a", "team-b"):
            server.kubectl("create", "namespace", name)
        yield server


def upgrade(server, chart=CHART, namespace="ops", **values):
    flags = ["--kubeconfig", server.kubeconfig, "--namespace", namespace]
    return helm("upgrade", "--install", "hybridrag", chart, *flags, **values)


def may(server, request, namespace):
    flags = ["--kubeconfig", server.kubeconfig, "--as", OPERATOR, "--namespace", namespace]
    answer = run("kubectl", "auth", "can-i", *request.split(), *flags, check=False).stdout
    return {"yes": True, "no": False}[answer.split()[0]]


def test_upgrade_brings_the_new_crd(server, tmp_path):
    older = shutil.copytree(CHART, tmp_path / "older")
    crd = yaml.safe_load((older / "files/crd.yaml").read_text())
    del crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["suspend"]
    (older / "files/crd.yaml").write_text(yaml.safe_dump(crd))
    field = "--output=jsonpath={..properties.spec.properties.suspend.type}"

    upgrade(server, older)
    assert server.kubectl("get", CRD, field) == ""
    upgrade(server)
    assert server.kubectl("get", CRD, field) == "boolean"


def test_stack_outlives_the_release_and_a_new_release_adopts_the_crd(server):
    upgrade(server)
    server.wait_for_crds()
    stack = json.loads(server.kubectl("create", "--filename", EXAMPLES / "minimal.yaml", "--output=json"))

    run("helm", "uninstall", "hybridrag", "--kubeconfig", server.kubeconfig, "--namespace=ops")
    kinds = "deployments,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings"
    assert "hybridrag" not in server.kubectl("get", kinds, "--all-namespaces", "--output=name")
    upgrade(server)
    assert json.loads(server.kubectl("get", "hrs/demo", "--output=json")) == stack


def test_cluster_wide_operator_may_run_stacks_and_no_more(server):
    upgrade(server)
    assert may(server, "create statefulsets", "team-b")
    assert may(server, "patch hybridragstacks --subresource=status", "team-b")
    assert may(server, "update leases/hybridrag-operator", "ops")
    assert may(server, "delete secrets/demo-mcp-team", "team-b"), "the token of an entry that is removed"
    for request in (
        "patch hybridragstacks",
        "list secrets",
        "deletecollection secrets",
        "delete persistentvolumeclaims",
        "create pods --subresource=exec",
        "update leases/hybridrag-operator",
        "list namespaces",
    ):
        assert not may(server, request, "team-b"), request


def test_limited_operator_loses_its_rights_elsewhere(server):
    upgrade(server)
    upgrade(server, watchNamespaces=["team-a"])
    assert [may(server, "get secrets", name) for name in ("team-a", "team-b", "ops")] == [True, False, False]


@pytest.mark.parametrize(("first", "second"), [([], []), (["team-a"], ["team-a", "team-b"])])
def test_second_release_for_the_same_stacks_is_refused(server, first, second):
    upgrade(server, watchNamespaces=first)
    shared = {"crd": {"install": False}, "rbac": {"userRoles": False}}
    refused = upgrade(server, namespace="team-b", check=False, watchNamespaces=second, **shared)
    assert refused.returncode and '"hybridrag-stacks"' in refused.stderr
