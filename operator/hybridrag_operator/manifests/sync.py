"""The Job that syncs one source. Users' files are fetched and parsed here, never in the operator."""

from hybridrag.config import STACK_VARIABLE, Config
from hybridrag.layout import fingerprint
from hybridrag.opensearch import Json
from hybridrag.spec import KeyReference, SecretKey, Source
from hybridrag_operator.manifests import common
from hybridrag_operator.resource import FINGERPRINT_ANNOTATION, PODS_ANNOTATION, SOURCE_LABEL, Names

FOLDER = "/source"


def job(config: Config, source: Source, image: str, keys: list[KeyReference], request: str) -> Json:
    keys = keys + [download.token_secret for download in source.urls or () if download.token_secret]
    if source.git and source.git.secret:
        keys.append(SecretKey(name=source.git.secret.name))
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
        config, "sync", config.spec.sync, container, variables, keys, restartPolicy="Never"
    )
    if source.config_map:
        common.mount(template, "source", FOLDER, {"configMap": source.config_map.dump()})
    if source.volume:
        claim = {"claimName": source.volume.claim_name, "readOnly": True}
        common.mount(template, "source", FOLDER, {"persistentVolumeClaim": claim})
    name = Names(config.name).job(source.name)
    body = common.manifest(config, "Job", "sync", name, spec={"backoffLimit": 0, "template": template})
    for metadata in (body["metadata"], template["metadata"]):
        metadata["labels"][SOURCE_LABEL] = source.name
    body["metadata"]["annotations"] = {
        FINGERPRINT_ANNOTATION: request,
        PODS_ANNOTATION: fingerprint(template),
    }
    return body
