import json
import subprocess

import pytest

from hybridrag.jobs.task import BackupTask, SourceTask
from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag.spec import Container, Source
from hybridrag_operator.manifests import container, dashboards, mcp, models, opensearch
from hybridrag_operator.manifests.jobs import job
from hybridrag_operator.workloads.secrets import references
from testkit.cache import program

PLACEMENT = {
    "nodeSelector": {"pool": "search"},
    "tolerations": [{"key": "search", "operator": "Exists"}],
    "podLabels": {"team": "docs", "hybridrag.dev/stack": "another"},
    "podAnnotations": {"example.com/note": "kept"},
    "serviceAccountName": "search",
    "imagePullSecrets": [{"name": "registry"}],
    "resources": {"limits": {"memory": "3Gi", "cpu": 2}},
}
SPEC = {
    "llm": {"url": "http://ollama:11434", "model": "m", "apiKeySecret": {"name": "llm"}},
    "sources": [{"name": "docs", "volume": {"claimName": "docs"}}],
    "network": {"caBundle": {"name": "cas"}, "allowFrom": [{"podSelector": {"matchLabels": {"app": "ui"}}}]},
} | dict.fromkeys(("opensearch", "mcp", "sync", "dashboards"), PLACEMENT)

SECURE = {"security": {"enabled": True}}
BACKUP = BackupTask(kind="backup", settings={"volume": {"claimName": "backups"}}, uid="uid", created=0)
TOKEN = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "drive", "key": "token"}}}
EXPORTER = Container(
    image="exporter", command=["echo", "$(TOKEN)"], env=[TOKEN], podLabels=PLACEMENT["podLabels"]
)
FILL = SourceTask(kind="container", source=Source(name="drive", container=EXPORTER))


def config(**changes):
    return Config(name="demo", namespace="workloads", spec=SPEC | changes)


def workloads(config):
    keys = references(config.spec)
    return [
        opensearch.stateful_set(config, "10Gi"),
        mcp.deployment(config, "image", keys, {}),
        job(config, SourceTask(kind="sync", source=config.spec.sources[0]), "image", keys, ""),
        dashboards.deployment(config),
        job(config, BACKUP, "image", keys, ""),
    ]


def environment(workload):
    return {e["name"]: e.get("value") for e in workload["spec"]["template"]["spec"]["containers"][0]["env"]}


def test_every_workload_passes_the_restricted_level(apiserver):
    apiserver.kubectl("create", "namespace", "workloads")
    apiserver.kubectl("label", "namespace", "workloads", "pod-security.kubernetes.io/warn=restricted")
    command = [
        program("kubectl"),
        "--kubeconfig",
        apiserver.kubeconfig,
        "create",
        "--warnings-as-errors",
        "-f-",
    ]
    items = [*workloads(config()), opensearch.network_policy(config(), "system")]
    secured = config(opensearch=SECURE).model_copy(update={"name": "secured"})
    items += workloads(secured)
    items += [job(config(), FILL, "", [], ""), container.claim(config(), FILL.source)]
    listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    created = subprocess.run(command, input=listing, capture_output=True, text=True)
    assert (created.returncode, created.stderr) == (0, "")


@pytest.mark.parametrize("workload", workloads(config()), ids=lambda workload: workload["metadata"]["name"])
def test_every_workload_takes_the_shared_settings_but_keeps_its_own_labels(workload):
    metadata, pod = workload["spec"]["template"]["metadata"], workload["spec"]["template"]["spec"]
    assert (metadata["labels"]["team"], metadata["labels"]["hybridrag.dev/stack"]) == ("docs", "demo")
    assert metadata["annotations"]["example.com/note"] == "kept"
    assert pod["containers"][0]["resources"] == PLACEMENT["resources"]
    for name in ("nodeSelector", "tolerations", "serviceAccountName", "imagePullSecrets"):
        assert pod[name] == PLACEMENT[name]


def test_on_busy_cores_a_search_outweighs_embedding_by_five_to_one():
    def weight(workload):
        [container] = workload["spec"]["template"]["spec"]["containers"]
        return int(container["resources"]["requests"]["cpu"].removesuffix("m"))

    plain = Config(name="demo", namespace="workloads", spec={})
    searching = [opensearch.stateful_set(plain, "10Gi"), mcp.deployment(plain, "image", [], {})]
    assert min(map(weight, searching)) >= 5 * weight(models.deployment(plain, "image", [], [], 1))


def test_the_heap_is_half_the_memory():
    assert environment(workloads(config())[0])["OPENSEARCH_JAVA_OPTS"].startswith("-Xms1536m -Xmx1536m")


def test_the_policy_admits_the_stack_the_operator_and_its_guests_and_only_the_stack_to_the_transport():
    own, guests = opensearch.network_policy(config(), "system")["spec"]["ingress"]
    assert own == {"from": [{"podSelector": {"matchLabels": {"hybridrag.dev/stack": "demo"}}}]}
    operator, ui = guests["from"]
    assert operator["namespaceSelector"] == {"matchLabels": {"kubernetes.io/metadata.name": "system"}}
    assert ui == SPEC["network"]["allowFrom"][0]
    assert [entry["port"] for entry in guests["ports"]] == [9200, 5601]


def test_a_system_prompt_is_not_expanded_by_the_kubelet():
    server = workloads(config(llm=SPEC["llm"] | {"systemPrompt": "Costs $(HOME) or $$5"}))[1]
    assert "Costs $$(HOME) or $$$$5" in environment(server)[STACK_VARIABLE]


def test_editing_sources_or_checks_restarts_no_server():
    edited = config(
        sources=[{"name": "other", "configMap": {"name": "a"}}], checks=[{"query": "q", "ids": ["a"]}]
    )
    assert workloads(edited)[:2] == workloads(config())[:2]


def test_with_security_on_dashboards_logs_in_and_verifies_the_certificate():
    pod = workloads(config(opensearch=SECURE))[3]["spec"]["template"]["spec"]
    variables = {
        entry["name"]: entry.get("value") or entry["valueFrom"] for entry in pod["containers"][0]["env"]
    }
    [mounted] = pod["containers"][0]["volumeMounts"]
    assert variables == {
        "OPENSEARCH_HOSTS": '["https://demo-opensearch.workloads.svc:9200"]',
        "OPENSEARCH_USERNAME": "dashboards",
        "OPENSEARCH_PASSWORD": {"secretKeyRef": {"name": "demo-opensearch-dashboards", "key": "password"}},
        "OPENSEARCH_SSL_VERIFICATIONMODE": "full",
        "OPENSEARCH_SSL_CERTIFICATEAUTHORITIES": f"{mounted['mountPath']}/ca.crt",
    }


@pytest.mark.parametrize(("security", "name"), [({}, "https"), ({"enabled": False}, "http")])
def test_service_ports_are_named_after_what_they_speak(security, name):
    services = opensearch.services(config(opensearch={"security": security}))
    ports = [{port["name"]: port["port"] for port in service["spec"]["ports"]} for service in services]
    assert ports == [{name: 9200}, {name: 9200, "tcp-transport": 9300}]


def test_every_job_asks_for_a_sidecar_that_ends_with_it_unless_the_spec_says_otherwise():
    native = "sidecar.istio.io/nativeSidecar"

    def asked(config):
        jobs = [one for one in workloads(config) if one["kind"] == "Job"]
        jobs.append(job(config, FILL, "", [], ""))
        return [job["spec"]["template"]["metadata"]["annotations"][native] for job in jobs]

    assert asked(config()) == ["true", "true", "true"]
    assert asked(config(sync={"podAnnotations": {native: "false"}})) == ["false", "false", "true"]


@pytest.mark.parametrize(
    ("image", "version"),
    [
        (None, "3.8.0"),
        ("opensearchproject/opensearch:3.7.0", "3.7.0"),
        ("mirror:5000/search:3.6.0-plugins@sha256:" + "a" * 64, "3.6.0"),
        ("mirror:5000/search:42", "3.8.0"),
    ],
)
def test_dashboards_has_the_version_of_opensearch_unless_it_names_an_image(image, version):
    spec = config(opensearch={"image": image}).spec
    assert dashboards.image(spec) == f"opensearchproject/opensearch-dashboards:{version}"
    assert dashboards.image(config(dashboards={"image": "own"}).spec) == "own"


def test_another_certificate_restarts_no_pod():
    own = {"security": {"enabled": True, "tlsSecret": {"name": "own"}}}
    assert workloads(config(opensearch=own)) == workloads(config(opensearch=SECURE))


def test_opensearch_needs_no_kernel_setting_on_its_host():
    stateful_set = workloads(config())[0]
    assert environment(stateful_set)["node.store.allow_mmap"] == "false"
    assert "privileged" not in json.dumps(stateful_set)


def test_the_container_of_a_source_has_nothing_of_the_stack_and_the_policy_does_not_admit_it():
    secured = config(opensearch=SECURE)
    template = job(secured, FILL, "", [], "")["spec"]["template"]
    pod, labels = template["spec"], template["metadata"]["labels"]
    assert [volume["name"] for volume in pod["volumes"]] == ["documents", "tmp"]
    assert (pod["automountServiceAccountToken"], pod.get("serviceAccountName")) == (False, None)
    assert pod["containers"][0]["env"] == [{"name": "HOME", "value": "/tmp"}, TOKEN]
    assert (pod["containers"][0]["command"], pod["nodeSelector"]) == (
        ["echo", "$$(TOKEN)"],
        {"pool": "search"},
    )
    for rule in opensearch.network_policy(secured, "workloads")["spec"]["ingress"]:
        assert not any(peer["podSelector"]["matchLabels"].items() <= labels.items() for peer in rule["from"])
