"""The Job that syncs one source. Users' files are fetched and parsed here, never in the operator."""

from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag.sources.base import MOUNT, Mount
from hybridrag.sources.registry import kind_of
from hybridrag.spec import KeyReference, Source
from hybridrag.values import Json, fingerprint
from hybridrag_operator.api.resource import FINGERPRINT_ANNOTATION, PODS_ANNOTATION, SOURCE_LABEL, Names
from hybridrag_operator.manifests import common


def job(config: Config, source: Source, image: str, keys: list[KeyReference], request: str) -> Json:
    kind = kind_of(source)
    variables = {
        STACK_VARIABLE: common.for_clients(config),
        "HYBRIDRAG_SOURCE": common.as_json(source),
        "HYBRIDRAG_FINGERPRINT": request,
    }
    container = {
        "image": image,
        "args": ["sync-source"],
        # A parser may take 1 GiB before it is stopped.
        "resources": common.resources(config.spec.sync, "50m", "256Mi", "1536Mi"),
    }
    template = common.own_pod(
        config, "sync", config.spec.sync, container, variables, keys + kind.secrets, restartPolicy="Never"
    )
    if kind.mount:
        common.mount(template, "source", str(MOUNT), _volume(kind.mount))
    name = Names(config.name).job(source.name)
    body = common.manifest(config, "Job", "sync", name, spec={"backoffLimit": 0, "template": template})
    for metadata in (body["metadata"], template["metadata"]):
        metadata["labels"][SOURCE_LABEL] = source.name
    body["metadata"]["annotations"] = {
        FINGERPRINT_ANNOTATION: request,
        PODS_ANNOTATION: fingerprint(template),
    }
    return body


def _volume(mount: Mount) -> Json:
    if mount.kind == "ConfigMap":
        return {"configMap": {"name": mount.name}}
    return {"persistentVolumeClaim": {"claimName": mount.name, "readOnly": True}}
