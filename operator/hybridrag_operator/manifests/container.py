"""The pod that runs a source's own container, and the claim that it fills."""

from hybridrag.runtime.config import Config
from hybridrag.spec import Source, seconds
from hybridrag.spec.container import FOLDER
from hybridrag.values import Json
from hybridrag_operator.api.resource import CONTAINER_LABEL, STACK_LABEL, Names
from hybridrag_operator.manifests import common


def claim(config: Config, source: Source) -> Json:
    assert source.container
    storage = source.container.storage
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage.size}}}
    named = {"storageClassName": storage.class_name} if storage.class_name else {}
    name = Names(config.name).folder(source.name)
    return common.manifest(config, "PersistentVolumeClaim", "container", name, spec=spec | named)


def pod(config: Config, source: Source) -> Json:
    """The container's pod. It is placed as `spec.sync` says, since the sync's pod mounts the claim next."""
    names, sync, container = Names(config.name), config.spec.sync, source.container
    assert container
    placed = container.model_copy(
        update={
            "node_selector": container.node_selector or sync.node_selector,
            "tolerations": container.tolerations or sync.tolerations,
        }
    )
    plain = {variable.name: variable.value for variable in container.env if variable.value is not None}
    secret = [variable.dump() for variable in container.env if variable.value_from]
    program: Json = {
        "image": container.image,
        # As for any pod: the kubelet pulls `latest` anew.
        "imagePullPolicy": "",
        "env": common.environment({"HOME": "/tmp"} | plain) + secret,
        "resources": common.resources(container, "50m", "128Mi", "1Gi"),
    }
    if container.command:
        program["command"] = list(map(common.literally, container.command))
    # The pod's deadline, unlike the Job's, leaves the pod and its log.
    deadline = seconds(container.timeout)
    template = common.pod(
        config, "container", placed, program, restartPolicy="Never", activeDeadlineSeconds=deadline
    )
    labels = template["metadata"]["labels"]
    labels[CONTAINER_LABEL] = labels.pop(STACK_LABEL)
    folder = {"persistentVolumeClaim": {"claimName": names.folder(source.name)}}
    common.mount(template, "documents", FOLDER, folder, read_only=False)
    common.mount(template, "tmp", "/tmp", {"emptyDir": {}}, read_only=False)
    common.own_volumes(template)
    return template
