"""With no kubeconfig, the commands use the pod's service account. The API server is a real one."""

import shutil

import pytest
from kubernetes.aio.config import incluster_config as async_incluster_config
from kubernetes.config import incluster_config, kube_config
from typer.testing import CliRunner

from hybridrag.errors import HybridRagError
from hybridrag_cli.cluster.kubeconfig import connect
from hybridrag_cli.main import commands
from testkit.rig.apiserver import manifest
from tests.deploy.tools import apply


@pytest.fixture
def account(apiserver, tmp_path, monkeypatch):
    """The folder that the kubelet would mount."""
    (tmp_path / "token").write_text(apiserver.token)
    (tmp_path / "namespace").write_text("kube-public")
    shutil.copy(apiserver.state / "ca.crt", tmp_path)
    for module in (incluster_config, async_incluster_config):
        monkeypatch.setattr(module, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
        monkeypatch.setattr(module, "SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    monkeypatch.setattr(kube_config, "KUBE_CONFIG_DEFAULT_LOCATION", str(tmp_path / "kubeconfig"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(apiserver.port))
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(commands, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(("options", "namespace"), [([], "kube-public"), (["-n", "default"], "default")])
def test_commands_use_the_service_account_and_its_namespace(account, options, namespace):
    with pytest.raises(HybridRagError, match=f'The namespace {namespace} has no stack "absent"'):
        run("export", "--stack", "absent", *options)
    assert f"{namespace}/absent left nothing behind" in run("purge", "absent", *options)


def test_an_empty_token_is_not_replaced_by_the_one_that_sees_everything(account, apiserver, monkeypatch):
    stack = manifest("shared", {"mcp": {"access": [{"name": "team"}]}})
    stack["metadata"]["namespace"] = "kube-public"
    apply(apiserver, [stack])
    monkeypatch.setenv("HYBRIDRAG_TOKEN", "")
    try:
        with pytest.raises(HybridRagError, match="HYBRIDRAG_TOKEN is empty"):
            run("ls", "--stack", "shared")
    finally:
        apiserver.kubectl("delete", "hrs/shared", "--namespace=kube-public")


def test_a_kubeconfig_comes_first_even_if_it_is_broken(account, apiserver):
    shutil.copy(apiserver.kubeconfig, account / "kubeconfig")
    assert connect(None, None)[1] == "default"
    (account / "kubeconfig").write_text("{}")
    with pytest.raises(HybridRagError, match="The kubeconfig cannot be used"):
        connect(None, None)


def test_a_named_context_is_never_replaced_by_the_pods_cluster(account):
    with pytest.raises(HybridRagError, match="The kubeconfig cannot be used"):
        connect("production", None)


def test_a_pod_with_no_token_is_told_how_to_get_one(account):
    (account / "token").unlink()
    with pytest.raises(HybridRagError, match="automountServiceAccountToken"):
        connect(None, None)
