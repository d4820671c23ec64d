"""The Job that copies or mends stored documents."""

from hybridrag.runtime.config import Config
from hybridrag.spec import KeyReference
from hybridrag.upkeep.task import TASK_VARIABLE, Task
from hybridrag.values import Json
from hybridrag_operator.api.resource import INDEX_LABEL, TASK_LABEL, Names
from hybridrag_operator.manifests import common, jobs


def job(config: Config, task: Task, image: str, keys: list[KeyReference], request: str) -> Json:
    template = jobs.pod(
        config, "upkeep", image, ["upkeep"], {TASK_VARIABLE: common.as_json(task)}, keys, request
    )
    name = Names(config.name).job(task.index, task.kind)
    return jobs.job(
        config, "upkeep", name, template, {TASK_LABEL: task.kind, INDEX_LABEL: task.index}, request
    )
