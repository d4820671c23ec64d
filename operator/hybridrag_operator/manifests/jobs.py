"""The Job for each kind of task. `spec.sync` sets their pods."""

from hybridrag.jobs.task import TASK_VARIABLE, BackupTask, SourceTask, Task
from hybridrag.runtime.config import STACK_VARIABLE, Config
from hybridrag.sources.registry import kind_of
from hybridrag.spec import KeyReference, SecretKey
from hybridrag.values import Json, fingerprint
from hybridrag_operator.api.resource import (
    ATTEMPT_ANNOTATION,
    FINGERPRINT_ANNOTATION,
    INDEX_LABEL,
    OCCASION_ANNOTATION,
    PODS_ANNOTATION,
    SOURCE_LABEL,
    TASK_LABEL,
    Names,
)
from hybridrag_operator.manifests import common, container

NATIVE_SIDECARS = {
    "sidecar.istio.io/nativeSidecar": "true",
    "config.alpha.linkerd.io/proxy-enable-native-sidecar": "true",
}
"""A mesh's classic sidecar never exits, so the Job would never end. With none it would lack mutual TLS."""
FOLDER = "/volume"


def name_of(names: Names, task: Task) -> str:
    """Tasks that must not run at once share a name."""
    if isinstance(task, BackupTask):
        return names.of("backup")
    return names.job(task.source_name or task.index, "fill" if task.kind == "container" else task.kind)


def job(config: Config, task: Task, image: str, keys: list[KeyReference], attempt: str) -> Json:
    if isinstance(task, SourceTask) and task.kind == "container":
        component, template = "container", container.pod(config, task.source)
    else:
        component = {SourceTask: "sync", BackupTask: "backup"}.get(type(task), "upkeep")
        template = _pod(config, component, task, image, keys, attempt)
    template["metadata"]["annotations"] = NATIVE_SIDECARS | template["metadata"]["annotations"]
    name = name_of(Names(config.name), task)
    body = common.manifest(config, "Job", component, name, spec={"backoffLimit": 0, "template": template})
    labels = {TASK_LABEL: task.kind, INDEX_LABEL: task.index, SOURCE_LABEL: task.source_name}
    for metadata in (body["metadata"], template["metadata"]):
        metadata["labels"] |= {label: value for label, value in labels.items() if value}
    body["metadata"]["annotations"] = {
        FINGERPRINT_ANNOTATION: task.fingerprint,
        OCCASION_ANNOTATION: task.occasion,
        ATTEMPT_ANNOTATION: attempt,
        PODS_ANNOTATION: fingerprint(template),
    }
    return body


def variables(config: Config, task: Task) -> dict[str, str]:
    return {STACK_VARIABLE: common.for_clients(config), TASK_VARIABLE: common.as_json(task)}


def _pod(
    config: Config, component: str, task: Task, image: str, keys: list[KeyReference], attempt: str
) -> Json:
    program = {
        "image": image,
        "args": ["job", attempt, FOLDER],
        # A parser may take 1 GiB before it is stopped.
        "resources": common.resources(config.spec.sync, "50m", "256Mi", "1536Mi"),
    }
    secrets, volume = _inputs(config, task)
    template = common.own_pod(
        config,
        component,
        config.spec.sync,
        program,
        variables(config, task),
        keys + secrets,
        restartPolicy="Never",
    )
    if volume:
        common.mount(template, "volume", FOLDER, volume, read_only=component == "sync")
    if volume and component == "backup":
        common.own_volumes(template)
    return template


def _inputs(config: Config, task: Task) -> tuple[list[KeyReference], Json | None]:
    """The Secrets and the volume that this task needs, beside those of any client."""
    if isinstance(task, SourceTask):
        kind = kind_of(task.source)
        if kind.mount and kind.mount.kind == "ConfigMap":
            return kind.secrets, {"configMap": {"name": kind.mount.name}}
        claim = (
            Names(config.name).folder(task.source.name)
            if task.source.container
            else kind.mount and kind.mount.name
        )
        return kind.secrets, {
            "persistentVolumeClaim": {"claimName": claim, "readOnly": True}
        } if claim else None
    if isinstance(task, BackupTask) and (store := task.settings):
        if store.volume:
            return [], {"persistentVolumeClaim": {"claimName": store.volume.claim_name}}
        if store.bucket and store.bucket.secret:
            return [SecretKey(name=store.bucket.secret.name)], None
    return [], None
