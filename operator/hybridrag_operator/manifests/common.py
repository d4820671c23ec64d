"""What all of a stack's objects and pods share."""

from collections.abc import Iterable

from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SECRETS_FOLDER
from hybridrag.spec import KeyReference, Model, SecretKey, Workload
from hybridrag.values import Json
from hybridrag_operator.api.resource import COMPONENT_LABEL, KINDS, Names

UID = 1000
LOCKED_DOWN = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def labels(config: Config, component: str) -> dict[str, str]:
    """An object's labels. They omit the stack's own, or Argo CD would track and prune a claim."""
    return Names(config.name).selector(component) | {"app.kubernetes.io/managed-by": "hybridrag"}


def manifest(config: Config, kind: str, component: str, name: str | None = None, **content: object) -> Json:
    metadata = {
        "name": name or Names(config.name).of(component),
        "namespace": config.namespace,
        "labels": labels(config, component),
    }
    return {"apiVersion": KINDS[kind][0], "kind": kind, "metadata": metadata, **content}


def service(
    config: Config, component: str, ports: dict[str, int], name: str | None = None, **options: object
) -> Json:
    """`ports` are by name. Istio takes a name for the protocol that the port speaks."""
    entries = [
        {"name": key, "port": port, "targetPort": port, "protocol": "TCP"} for key, port in ports.items()
    ]
    spec = {"selector": Names(config.name).selector(component), "ports": entries} | options
    return manifest(config, "Service", component, name, spec=spec)


def disruption_budget(config: Config, component: str) -> Json:
    spec = {
        "maxUnavailable": 1,
        "unhealthyPodEvictionPolicy": "AlwaysAllow",
        "selector": {"matchLabels": Names(config.name).selector(component)},
    }
    return manifest(config, "PodDisruptionBudget", component, spec=spec)


def deployment(config: Config, component: str, replicas: int, template: Json) -> Json:
    spec = {
        "replicas": replicas,
        "revisionHistoryLimit": 2,
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}},
        "selector": {"matchLabels": Names(config.name).selector(component)},
        "template": template,
    }
    return manifest(config, "Deployment", component, spec=spec)


def guests(config: Config, operator_namespace: str) -> list[Json]:
    """Whom the NetworkPolicies admit besides the stack's own pods."""
    operator = {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": operator_namespace}},
        "podSelector": {"matchLabels": {"app.kubernetes.io/name": "hybridrag", COMPONENT_LABEL: "operator"}},
    }
    return [operator, *(peer.dump() for peer in config.spec.network.allow_from)]


def environment(variables: dict[str, str]) -> list[Json]:
    return [{"name": name, "value": literally(value)} for name, value in variables.items()]


def literally(text: str) -> str:
    """The kubelet would expand `$(NAME)` in users' text."""
    return text.replace("$", "$$")


def own_volumes(template: Json) -> None:
    """Lets the pod write to its claims."""
    template["spec"]["securityContext"] |= {"fsGroup": UID, "fsGroupChangePolicy": "OnRootMismatch"}


def resources(workload: Workload, cpu: str, memory: str, limit: str) -> Json:
    if workload.resources:
        return {name: values for name, values in workload.resources.dump().items() if values}
    return {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": limit}}


def spread(config: Config, component: str) -> list[Json]:
    selector = {"matchLabels": Names(config.name).selector(component)}
    return [
        {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": selector}
        for key in ("kubernetes.io/hostname", "topology.kubernetes.io/zone")
    ]


def pod(config: Config, component: str, workload: Workload, container: Json, **options: object) -> Json:
    """A pod template that passes the `restricted` Pod Security level."""
    placement = workload.model_dump(
        mode="json",
        exclude_none=True,
        include={"node_selector", "tolerations", "service_account_name", "image_pull_secrets"},
    )
    defaults = {
        "name": component,
        "imagePullPolicy": "IfNotPresent",
        "securityContext": LOCKED_DOWN,
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    return {
        "metadata": {
            "labels": (workload.pod_labels or {}) | labels(config, component),
            "annotations": dict(workload.pod_annotations or {}),
        },
        "spec": {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": UID,
                "runAsGroup": UID,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [defaults | container],
            **placement,
            **options,
        },
    }


def mount(template: Json, name: str, path: str, volume: Json, *, read_only: bool = True) -> None:
    spec = template["spec"]
    spec.setdefault("volumes", []).append({"name": name} | volume)
    entry = {"name": name, "mountPath": path} | ({"readOnly": True} if read_only else {})
    spec["containers"][0].setdefault("volumeMounts", []).append(entry)


def for_clients(config: Config, *sections: str) -> str:
    """The stack's configuration, cut down to what a pod reads so that other edits do not restart it."""
    spec = config.spec.dump()
    kept = {name: spec[name] for name in ("inference", "indexes", "retrieval", *sections) if name in spec}
    parts = {
        "opensearch": ("prefix", "external"),
        "embedding": ("url",),
        "network": ("proxy", "noProxy", "caBundle"),
        "mcp": ("auth", "access", "readOnly", "page", "publicUrl") if "mcp" in sections else (),
    }
    kept |= {
        name: {key: spec[name][key] for key in keys if key in spec[name]} for name, keys in parts.items()
    }
    if not config.spec.opensearch.external:
        kept["opensearch"]["security"] = {"enabled": config.spec.opensearch.is_secure}
    return as_json(Config(name=config.name, namespace=config.namespace, spec=kept, sockets=config.sockets))


def as_json(model: Model) -> str:
    return model.model_dump_json(exclude_defaults=True)


def own_pod(
    config: Config,
    component: str,
    workload: Workload,
    container: Json,
    variables: dict[str, str],
    keys: Iterable[KeyReference],
    **options: object,
) -> Json:
    """A pod of the operator's own image, with the stack's secrets where the library looks for them."""
    container = container | {
        "command": ["hybridrag"],
        "env": environment({"HOME": "/tmp"} | variables),
        "securityContext": LOCKED_DOWN | {"readOnlyRootFilesystem": True},
    }
    template = pod(config, component, workload, container, **options)
    mount(template, "tmp", "/tmp", {"emptyDir": {}}, read_only=False)
    for number, (kind, name) in enumerate(sorted({(key.kind, key.name) for key in keys})):
        # A missing LLM key does not stop search. What is not optional keeps its files while it is made anew.
        optional = {"optional": name not in (config.pods_login.name, config.opensearch_ca.name)}
        source = {"secret": {"secretName": name} | optional}
        if kind == "ConfigMap":
            source = {"configMap": {"name": name} | optional}
        mount(template, f"vault-{number}", f"{SECRETS_FOLDER}/{kind.lower()}/{name}", source)
    return template


def mounted_secrets(template: Json) -> list[SecretKey]:
    """The optional ones that `own_pod` gave this pod."""
    volumes = [
        volume for volume in template["spec"].get("volumes", ()) if volume["name"].startswith("vault-")
    ]
    secrets = [volume["secret"] for volume in volumes if "secret" in volume]
    return [SecretKey(name=secret["secretName"]) for secret in secrets if secret.get("optional")]
