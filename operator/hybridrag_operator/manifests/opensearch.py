"""The managed OpenSearch. Several choices here are immutable, so one node is already built like many."""

from urllib.parse import urlsplit

from kubernetes.utils import parse_quantity

from hybridrag.runtime.config import Config
from hybridrag.runtime.network import direct_domains
from hybridrag.spec import Spec
from hybridrag.spec.workloads import OPENSEARCH_IMAGE, Storage
from hybridrag.values import Json
from hybridrag_operator.api.resource import COMPONENT_LABEL, STACK_LABEL, Names
from hybridrag_operator.manifests import common, security

HOME = security.HOME
BOOTSTRAP_SETTING = "cluster.initial_cluster_manager_nodes"
TRUST = f"{HOME}/config/trust"
MEMORY = "4Gi"

# keytool reads only the first certificate of a file.
BUILD_TRUST_STORE = f"""
set -e
cat {HOME}/jdk/lib/security/cacerts >{TRUST}/cacerts
count=0
while IFS= read -r line || [[ $line ]]; do
  pem+=$line$'\\n'
  [[ $line == *"END CERTIFICATE"* ]] || continue
  let count+=1
  {HOME}/jdk/bin/keytool -importcert -noprompt -alias bundle-$count \\
    -keystore {TRUST}/cacerts -storepass changeit <<<"-----BEGIN${{pem#*-----BEGIN}}"
  pem=
done <<<"$BUNDLE"
"""


def image(spec: Spec) -> str:
    return spec.opensearch.image or OPENSEARCH_IMAGE


def storage(spec: Spec) -> Storage:
    return spec.opensearch.storage or Storage()


def services(config: Config) -> list[Json]:
    nodes = Names(config.name).of("opensearch-nodes")
    rest = {"https" if config.spec.opensearch.is_secure else "http": 9200}
    # A service mesh secures and routes only the ports that a Service lists.
    both = rest | {"tcp-transport": 9300}
    return [
        common.service(config, "opensearch", rest),
        # Nodes must find each other before any of them is ready.
        common.service(config, "opensearch", both, nodes, clusterIP="None", publishNotReadyAddresses=True),
    ]


def bootstrap(config: Config, allowed: bool) -> Json:
    """Whether pod 0 may found a cluster. Kept out of the pod template, so that a change restarts nothing."""
    names = Names(config.name)
    data = {BOOTSTRAP_SETTING: names.node(0) if allowed else ""}
    return common.manifest(config, "ConfigMap", "opensearch", names.of("bootstrap"), data=data)


def _java_options(spec: Spec, resources: Json) -> list[str]:
    memory = resources.get("limits", {}).get("memory") or resources.get("requests", {}).get("memory", MEMORY)
    # Beyond 31 GiB the JVM loses compressed pointers.
    heap = min(int(parse_quantity(memory)) // 2**21, 31 * 1024)
    options = [f"-Xms{heap}m", f"-Xmx{heap}m"]
    if spec.network.proxy:
        proxy = urlsplit(spec.network.proxy)
        for scheme in ("http", "https"):
            options += [f"-D{scheme}.proxyHost={proxy.hostname}", f"-D{scheme}.proxyPort={proxy.port or 80}"]
        options.append("-Dhttp.nonProxyHosts=" + "|".join(_direct_hosts(spec)))
    if spec.network.ca_bundle:
        options += [
            f"-Djavax.net.ssl.trustStore={TRUST}/cacerts",
            "-Djavax.net.ssl.trustStorePassword=changeit",
        ]
    return options


def _direct_hosts(spec: Spec) -> list[str]:
    urls = [place.url for place in (spec.llm, spec.embedding.archive) if place]
    # Java has no pattern for "any name without a dot".
    services = [host for url in urls if "." not in (host := urlsplit(url).hostname or "")]
    return services + [
        pattern for domain in direct_domains(spec.network) for pattern in (domain, f"*.{domain}")
    ]


def _environment(config: Config, resources: Json) -> list[Json]:
    names, opensearch = Names(config.name), config.spec.opensearch
    variables = {
        "cluster.name": f"{config.namespace}.{config.name}",
        "discovery.seed_hosts": names.of("opensearch-nodes"),
        # mmap needs vm.max_map_count raised on the host, which takes a privileged container.
        "node.store.allow_mmap": "false",
        "DISABLE_SECURITY_PLUGIN": "true",
        "DISABLE_INSTALL_DEMO_CONFIG": "true",
        "DISABLE_PERFORMANCE_ANALYZER_AGENT_CLI": "true",
        # The model runtime would otherwise call the cloud's metadata address.
        "OPT_OUT_TRACKING": "true",
    }
    if opensearch.is_secure:
        variables |= security.SETTINGS | {"DISABLE_SECURITY_PLUGIN": "false"}
    variables |= (opensearch.settings or {}) | {
        variable.name: variable.value for variable in opensearch.env or ()
    }
    java = [*_java_options(config.spec, resources), variables.get("OPENSEARCH_JAVA_OPTS", "")]
    founder = {"configMapKeyRef": {"name": names.of("bootstrap"), "key": BOOTSTRAP_SETTING}}
    return [
        {"name": "node.name", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
        {"name": BOOTSTRAP_SETTING, "valueFrom": founder},
        *common.environment(variables | {"OPENSEARCH_JAVA_OPTS": " ".join(java).strip()}),
    ]


def _pod(config: Config) -> Json:
    spec = config.spec
    resources = common.resources(spec.opensearch, "250m", MEMORY, MEMORY)
    alive = {"httpGet": {"path": "/", "port": 9200}, "timeoutSeconds": 10}
    # Answers 503 until the node has joined a cluster.
    joined = {"httpGet": {"path": "/_cluster/health?cluster_manager_timeout=1s", "port": 9200}}
    if spec.opensearch.is_secure:
        # The only path that needs no login. It answers 503 until the node has read the users from a cluster.
        health = {"path": "/_plugins/_security/health", "port": 9200, "scheme": "HTTPS"}
        joined = {"httpGet": health}
        alive["httpGet"] = health | {"path": f"{health['path']}?mode=lenient"}
    container = {
        "image": image(spec),
        "env": _environment(config, resources),
        "resources": resources,
        "ports": [{"name": "http", "containerPort": 9200}, {"name": "transport", "containerPort": 9300}],
        "startupProbe": {"tcpSocket": {"port": 9200}, "periodSeconds": 1, "failureThreshold": 900},
        "readinessProbe": joined | {"periodSeconds": 2, "timeoutSeconds": 5, "failureThreshold": 6},
        "livenessProbe": alive | {"periodSeconds": 15, "failureThreshold": 8},
        # Lets the Service drop the pod before it stops answering.
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", "3"]}}},
        "volumeMounts": [{"name": "data", "mountPath": f"{HOME}/data"}],
    }
    template = common.pod(
        config,
        "opensearch",
        spec.opensearch,
        container,
        terminationGracePeriodSeconds=120,
        topologySpreadConstraints=common.spread(config, "opensearch"),
    )
    common.own_volumes(template)

    def run_first(name: str, script: str, **more: object) -> None:
        template["spec"].setdefault("initContainers", []).append(
            {
                "name": name,
                "image": image(spec),
                "imagePullPolicy": "IfNotPresent",
                "command": ["bash", "-c", script],
                "resources": resources,
                "securityContext": common.LOCKED_DOWN,
                **more,
            }
        )

    if spec.opensearch.is_secure:
        security.mount_files(config, template)
        run_first(security.PLUGIN_CHECK, f"test -d {HOME}/plugins/{security.PLUGIN}")
    if bundle := spec.network.ca_bundle:
        common.mount(template, "trust", TRUST, {"emptyDir": {}})
        certificates = {"name": "BUNDLE", "valueFrom": {"configMapKeyRef": bundle.dump()}}
        mounts = [{"name": "trust", "mountPath": TRUST}]
        run_first("trust", BUILD_TRUST_STORE, env=[certificates], volumeMounts=mounts)
    return template


def stateful_set(config: Config, claim_size: str) -> Json:
    """`claim_size` is immutable here; the claims themselves are grown."""
    names, volume = Names(config.name), storage(config.spec)
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": claim_size}}}
    spec = {
        "serviceName": names.of("opensearch-nodes"),
        "replicas": config.spec.opensearch.replicas,
        # In order, pod 0 would wait for a quorum of pods that wait for it.
        "podManagementPolicy": "Parallel",
        # The operator restarts pods, since it can wait for shards.
        "updateStrategy": {"type": "OnDelete"},
        "persistentVolumeClaimRetentionPolicy": {
            "whenDeleted": "Retain" if volume.retain else "Delete",
            "whenScaled": "Retain",
        },
        "selector": {"matchLabels": names.selector("opensearch")},
        "template": _pod(config),
        "volumeClaimTemplates": [
            {
                "metadata": {"name": "data", "labels": common.labels(config, "opensearch")},
                "spec": claim | ({"storageClassName": volume.class_name} if volume.class_name else {}),
            }
        ],
    }
    return common.manifest(config, "StatefulSet", "opensearch", spec=spec)


def network_policy(config: Config, operator_namespace: str) -> Json:
    """With security off, this is all that guards OpenSearch and Dashboards."""
    own = {"matchLabels": {STACK_LABEL: config.name}}
    guarded = {"key": COMPONENT_LABEL, "operator": "In", "values": ["opensearch", "dashboards"]}
    spec = {
        "podSelector": own | {"matchExpressions": [guarded]},
        "policyTypes": ["Ingress"],
        "ingress": [
            {"from": [{"podSelector": own}]},
            {"from": common.guests(config, operator_namespace), "ports": [{"port": 9200}, {"port": 5601}]},
        ],
    }
    return common.manifest(config, "NetworkPolicy", "opensearch", spec=spec)
