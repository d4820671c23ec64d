"""The chart and the GitOps contract, with the real operator. The first test replaces it for a while."""

from pathlib import Path

import pytest
import yaml

from deploy.generate import CHART
from testkit.cache import program
from testkit.cluster import Namespace, eventually
from tests.deploy.health import argo_cd, flux

SYSTEM = "hybridrag-system"


def pod_spec(namespace, deployment):
    return namespace.get("deployment", deployment)["spec"]["template"]["spec"]


def image_of(namespace, deployment):
    return pod_spec(namespace, deployment)["containers"][0]["image"]


def operators(cluster):
    return Namespace(cluster, SYSTEM).get("pods", "--selector=app.kubernetes.io/component=operator")["items"]


def leads_alone(cluster):
    holder = Namespace(cluster, SYSTEM).get("lease/hybridrag-operator")["spec"].get("holderIdentity")
    return [pod["metadata"]["name"] for pod in operators(cluster)] == [holder]


def wait_until_gone(cluster):
    """An operator that is removed with its Role cannot give up the Lease, and expiry takes 30 s."""
    eventually(lambda: not operators(cluster))
    vacant = '--patch={"spec": {"holderIdentity": null}}'
    Namespace(cluster, SYSTEM).kubectl("patch", "lease/hybridrag-operator", "--type=merge", vacant)


def helm(cluster, *arguments):
    cluster.run(program("helm"), *arguments, "--namespace", SYSTEM, "--wait")


def install(cluster, image, *flags):
    repository, tag = image.rsplit(":", 1)
    values = f"--set-string=image.repository={repository},image.tag={tag}"
    helm(cluster, "upgrade", "--install", "hybridrag", CHART, values, *flags)
    eventually(lambda: leads_alone(cluster))


def wait_until_served_by(stack, image):
    eventually(lambda: image_of(stack.namespace, f"{stack.name}-mcp") == image, stack.describe)
    stack.namespace.kubectl("rollout", "status", f"deployment/{stack.name}-mcp", "--timeout=5m")
    stack.wait()


@pytest.fixture
def images(cluster):
    """The operator's image, and a second tag for it that stands for the next version."""
    stored = operators(cluster)[0]["status"]["containerStatuses"][0]["image"]
    newer = "localhost/hybridrag:next"
    node = ["docker", "exec", f"{cluster.state.name}-control-plane"]
    on_node = node if cluster.route == "kind" else ["dev/node/ctl", "run"]
    cluster.run(*on_node, "ctr", "--namespace=k8s.io", "images", "tag", "--force", stored, newer)
    return image_of(Namespace(cluster, SYSTEM), "hybridrag-operator").partition("@")[0], newer


@pytest.fixture
def searches(demo, images):
    """Gives the outcome of every search that a pod has made so far, about two a second."""
    spec = pod_spec(demo.namespace, f"{demo.name}-mcp")
    token = {"secretKeyRef": {"name": f"{demo.name}-mcp", "key": "token"}}
    container = {
        "name": "searcher",
        "image": images[0],
        "command": ["python", "-c", Path(__file__).with_name("search_loop.py").read_text()],
        "env": [
            {"name": "URL", "value": demo.status["endpoints"]["mcp"]},
            {"name": "TOKEN", "valueFrom": token},
        ],
        "securityContext": spec["containers"][0]["securityContext"],
    }
    pod = {"containers": [container], "securityContext": spec["securityContext"], "restartPolicy": "Never"}
    demo.namespace.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "searcher"}, "spec": pod})

    def outcomes():
        return demo.namespace.kubectl("logs", "searcher", check=False).splitlines()

    try:
        eventually(outcomes, demo.describe)
        yield outcomes
    finally:
        demo.namespace.kubectl("delete", "pod/searcher", "--now")


@pytest.fixture
def no_operator(cluster, demo, images):
    """Uninstalls the usual operator as docs/install.md says, and afterwards puts it back."""
    usual = image_of(Namespace(cluster, SYSTEM), "hybridrag-operator")
    everything = cluster.hybridrag("manifests", "--image", usual).stdout
    operator = cluster.hybridrag("manifests", "--image=unused", "--operator-only").stdout
    try:
        cluster.kubectl("delete", "--filename=-", stdin=operator)
        wait_until_gone(cluster)
        yield
    finally:
        cluster.run(program("helm"), "uninstall", "hybridrag", "--namespace", SYSTEM, "--ignore-not-found")
        cluster.kubectl("apply", "--server-side", "--force-conflicts", "--filename=-", stdin=everything)
    wait_until_served_by(demo, usual)


def test_stack_serves_while_the_chart_is_installed_upgraded_and_removed(
    cluster, demo, images, searches, no_operator
):
    def data():
        kept = demo.namespace.get(
            f"hrs/{demo.name}", f"pod/{demo.name}-opensearch-0", f"secret/{demo.name}-mcp"
        )
        return [item["metadata"]["uid"] for item in kept["items"] + demo.namespace.get("pvc")["items"]]

    before, (current, newer) = data(), images
    stacks = demo.namespace.get("hrs", "--all-namespaces")["items"]
    watched = ",".join({stack["metadata"]["namespace"] for stack in stacks})
    adopt_crd = ["--take-ownership", "--force-conflicts"]
    install(cluster, current, *adopt_crd, f"--set=watchNamespaces={{{watched}}}")
    install(cluster, newer, "--reuse-values")
    wait_until_served_by(demo, newer)
    helm(cluster, "uninstall", "hybridrag")
    wait_until_gone(cluster)

    so_far = len(searches())
    eventually(lambda: len(searches()) > so_far + 3, timeout=60)
    assert set(searches()) == {"found"}
    assert data() == before


def test_gitops_tools_read_the_operators_status(demo):
    def health():
        stack = demo.get()
        return argo_cd(stack)["status"], flux(stack)

    assert health() == ("Healthy", "Current")
    demo.patch(suspend=True)
    try:
        demo.wait("Suspended")
        assert health() == ("Suspended", "Current")
    finally:
        demo.patch(suspend=None)
    eventually(lambda: health() == ("Healthy", "Current"), demo.describe)


def test_operator_leaves_nothing_to_diff(demo):
    stack = demo.namespace.get("hrs", demo.name, "--show-managed-fields")
    writers = {(entry["manager"], entry.get("subresource")) for entry in stack["metadata"]["managedFields"]}
    assert all(manager.startswith("kubectl") or part == "status" for manager, part in writers), writers
    assert "finalizers" not in stack["metadata"]

    in_git = {key: stack[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": demo.name}}
    diff = ["diff", "--server-side", "--field-manager=argocd-controller", "--filename=-"]
    assert demo.namespace.kubectl(*diff, stdin=yaml.safe_dump(in_git)) == ""


@pytest.mark.parametrize(("role", "may_edit"), [("view", False), ("edit", True), ("admin", True)])
def test_built_in_roles_cover_stacks(namespace, role, may_edit):
    def may(verb):
        return (
            namespace.kubectl("auth", "can-i", verb, "hybridragstacks", "--as=user", check=False) == "yes\n"
        )

    namespace.kubectl("create", "rolebinding", role, f"--clusterrole={role}", "--user=user")
    eventually(lambda: may("list"), timeout=30)
    assert may("patch") == may_edit
