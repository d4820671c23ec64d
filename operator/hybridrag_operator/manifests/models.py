"""The stack's own model server."""

from collections.abc import Sequence

from hybridrag.runtime.config import MODELS_PORT, STACK_VARIABLE, Config
from hybridrag.spec import Spec
from hybridrag.values import Json
from hybridrag_operator.api.resource import GROUP, STACK_LABEL, Names
from hybridrag_operator.manifests import common

FOLDER = "/models"
VERSION_ANNOTATION = f"{GROUP}/model-version"
SHARED = ("image_pull_secrets", "node_selector", "tolerations")


def service(config: Config) -> Json:
    return common.service(config, "models", {"http": MODELS_PORT})


def variables(config: Config) -> dict[str, str]:
    way_out = Spec.model_validate(
        {
            "models": {"hub": config.spec.models.hub},
            "network": config.spec.network.model_dump(include={"proxy", "no_proxy", "ca_bundle"}),
        }
    )
    return {
        STACK_VARIABLE: common.as_json(Config(name=config.name, namespace=config.namespace, spec=way_out)),
        # That downloader would not use the stack's proxy and CAs.
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    }


def deployment(
    config: Config, image: str, required: Sequence[str], optional: Sequence[str], pods: int
) -> Json:
    models, network = config.spec.models, config.spec.network
    # A stack that has told its Jobs where to run and how to pull this image need not say it again.
    models = models.model_copy(
        update={name: getattr(config.spec.sync, name) for name in SHARED if getattr(models, name) is None}
    )
    healthy = {"httpGet": {"path": "/healthz", "port": MODELS_PORT}, "timeoutSeconds": 10}
    container = {
        "image": image,
        "args": [
            "serve-models",
            "--host=0.0.0.0",
            "--threads=$(CORES)",
            *(f"--optional={model}" for model in optional),
            *required,
        ],
        "ports": [{"name": "http", "containerPort": MODELS_PORT}],
        # Busy cores are shared out by request, so a small one lets OpenSearch and the MCP server go first.
        # Converting a model takes about 2 GiB for each 100 million parameters.
        "resources": common.resources(models, "50m", "256Mi", "3Gi"),
        # It listens only once it has downloaded and converted its models.
        "startupProbe": healthy | {"periodSeconds": 1, "failureThreshold": 1800},
        "readinessProbe": healthy | {"periodSeconds": 10},
        "livenessProbe": healthy | {"periodSeconds": 15, "failureThreshold": 4},
        # Lets the Service drop the pod before it stops answering.
        "lifecycle": {"preStop": {"exec": {"command": ["sleep", "5"]}}},
    }
    keys = filter(None, (models.hub.token_secret, network.ca_bundle))
    template = common.own_pod(
        config, "models", models, container, variables(config), keys, **_placement(config)
    )
    # With no limit, this gives the cores of the pod's node.
    cores = {"resourceFieldRef": {"resource": "limits.cpu", "divisor": "1"}}
    template["spec"]["containers"][0]["env"].append({"name": "CORES", "valueFrom": cores})
    if models.volume:
        claim = {"claimName": models.volume.claim_name, "readOnly": True}
        common.mount(template, "models", FOLDER, {"persistentVolumeClaim": claim})
        # A pod reads a folder only when it starts, and a new version says that the folder has changed.
        template["metadata"]["annotations"][VERSION_ANNOTATION] = config.spec.embedding.version or ""
    return common.deployment(config, "models", pods, template)


def _placement(config: Config) -> Json:
    """A lone pod's claim may attach to one node at a time, so its successor starts beside it."""
    if not config.spec.models.volume or config.spec.models.most_pods > 1:
        return {"topologySpreadConstraints": common.spread(config, "models")}
    selector = {"matchLabels": Names(config.name).selector("models")}
    term = {"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"}
    wishes = [{"weight": 100, "podAffinityTerm": term}]
    return {"affinity": {"podAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}}


def network_policy(config: Config, operator_namespace: str) -> Json:
    """The server has no login, so this is all that guards it."""
    own = {"podSelector": {"matchLabels": {STACK_LABEL: config.name}}}
    spec = {
        "podSelector": {"matchLabels": Names(config.name).selector("models")},
        "policyTypes": ["Ingress"],
        "ingress": [
            {"from": [own, *common.guests(config, operator_namespace)], "ports": [{"port": MODELS_PORT}]}
        ],
    }
    return common.manifest(config, "NetworkPolicy", "models", spec=spec)
