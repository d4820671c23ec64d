"""The Job that syncs one source. Users' files are fetched and parsed here, never in the operator."""

from hybridrag.runtime.config import Config
from hybridrag.sources.base import MOUNT, Mount
from hybridrag.sources.registry import kind_of
from hybridrag.spec import KeyReference, Source
from hybridrag.values import Json
from hybridrag_operator.api.resource import SOURCE_LABEL, Names
from hybridrag_operator.manifests import common, jobs


def job(config: Config, source: Source, image: str, keys: list[KeyReference], request: str) -> Json:
    kind, variables = kind_of(source), {"HYBRIDRAG_SOURCE": common.as_json(source)}
    template = jobs.pod(config, "sync", image, ["sync-source"], variables, keys + kind.secrets, request)
    names = Names(config.name)
    if mount := Mount("PersistentVolumeClaim", names.folder(source.name)) if source.container else kind.mount:
        common.mount(template, "source", str(MOUNT), _volume(mount))
    return jobs.job(config, "sync", names.job(source.name), template, {SOURCE_LABEL: source.name}, request)


def _volume(mount: Mount) -> Json:
    if mount.kind == "ConfigMap":
        return {"configMap": {"name": mount.name}}
    return {"persistentVolumeClaim": {"claimName": mount.name, "readOnly": True}}
