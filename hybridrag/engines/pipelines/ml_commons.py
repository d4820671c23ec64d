"""ML Commons: a stack's model groups, models and connectors."""

import asyncio
import json
import re
import time
from dataclasses import dataclass, replace
from typing import TypedDict, cast

from opensearchpy import AsyncOpenSearch, NotFoundError, TransportError

from hybridrag.errors import TaskFailed, Unavailable
from hybridrag.failures import Failure, classify
from hybridrag.index.layout import Embedder
from hybridrag.models import names
from hybridrag.opensearch.replies import SearchHit, in_full, open_breaker
from hybridrag.spec import Embedding, Spec
from hybridrag.values import Json

TASK_DEADLINE = 600
"""ML Commons' own time limit for a task, in seconds."""
YOUNG = 30
"""After this many seconds, a registration has created its model's record."""
SETTLING = 5
"""For this many seconds, a task's record may disagree with what the nodes say that they are running."""
UNFINISHED = ("CREATED", "RUNNING")
UNDER_WAY = ("REGISTERING", "DEPLOYING")
LOADED = ("DEPLOYED", "PARTIALLY_DEPLOYED")
CATALOGUE = "huggingface/sentence-transformers/"
CATALOGUE_VERSION = "1.0.2"


class MlTask(TypedDict, total=False):
    """A registration or a deployment, as ML Commons records it."""

    state: str
    create_time: int
    """In milliseconds."""
    model_id: str
    error: str


@dataclass(frozen=True)
class MlModel:
    """A model as ML Commons records it."""

    id: str
    group_id: str
    group: str
    """The group's name, which says what the model is for."""
    state: str
    created: float
    updated: float
    chunks: int
    total_chunks: int
    connector_id: str | None
    is_abandoned: bool = False
    """Whether its state is REGISTERING or DEPLOYING, though no node is working on it."""

    @property
    def is_intact(self) -> bool:
        """Whether its registration has ended, and it still has all its chunks."""
        return self.state != "REGISTERING" and self.chunks >= self.total_chunks


@dataclass(frozen=True)
class Inventory:
    """The model groups and models that belong to one stack."""

    groups: dict[str, str]
    """Each group's name, by its id."""
    models: list[MlModel]
    """Oldest first."""

    def of(self, group: str) -> list[MlModel]:
        return [model for model in self.models if model.group == group]


@dataclass(frozen=True)
class DeployAttempt:
    """One attempt to load a model, whoever asked for it."""

    started: float
    errors: dict[str, str]
    """The error of each node on which it failed, by the node's id."""


def is_from_catalogue(embedder: Embedding, spec: Spec) -> bool:
    """Whether OpenSearch downloads the model from its catalogue, which has those of sentence-transformers.

    It gets any other from the stack's own server. So it does the default, unless it runs outside the stack.
    """
    name, revision = names.split(embedder.model)
    if embedder.archive or revision:
        return False
    if name == names.DEFAULT:
        return bool(spec.opensearch.external or _catalogue_version(embedder))
    return name.startswith("sentence-transformers/") or embedder.model.startswith("huggingface/")


def _catalogue_version(embedder: Embedding) -> str | None:
    """Any other version is only a label."""
    return embedder.version if re.fullmatch(r"\d+\.\d+\.\d+", embedder.version or "") else None


def registration(embedder: Embedder) -> Json:
    if not (archive := embedder.archive):
        name = embedder.model.removeprefix("huggingface/")
        return {
            "name": f"huggingface/{name}" if "/" in name else CATALOGUE + name,
            "version": _catalogue_version(embedder) or CATALOGUE_VERSION,
            "model_format": "ONNX",
        }
    return {
        "name": re.sub("[+@]", "-", embedder.model).lstrip("/"),
        "version": "1",
        "function_name": "TEXT_EMBEDDING",
        "model_format": archive.format,
        "url": archive.url,
        "model_content_hash_value": archive.sha256,
        "model_config": {
            "model_type": archive.model_type,
            # Required, but never checked. The index takes its dimension from a real vector.
            "embedding_dimension": 1,
            "framework_type": "sentence_transformers",
            "pooling_mode": archive.pooling,
            "normalize_result": True,
        },
    }


class MlCommons:
    """One stack's objects in ML Commons.

    A model from the catalogue keeps no description, so the name of its group tells whose it is.
    """

    def __init__(self, opensearch: AsyncOpenSearch, prefix: str) -> None:
        self._ml = opensearch.plugins.ml
        self._owned = f"hybridrag/{prefix}/"
        self.llm_name = f"{self._owned}llm"

    def group_of(self, embedder: Embedder) -> str:
        return f"{self._owned}embedding/{embedder.weights}"

    async def inventory(self) -> Inventory:
        owned = {"size": 1000, "query": {"prefix": {"name.keyword": self._owned}}}
        groups = {
            hit["_id"]: hit["_source"]["name"] for hit in _hits(await self._ml.search_model_group(body=owned))
        }
        # Chunks share their model's name but not its group, so this finds models alone.
        in_groups = {"size": 1000, "query": {"terms": {"model_group_id": list(groups)}}}
        models = []
        for hit in _hits(await self._ml.search_models(body=in_groups)) if groups else ():
            stored = hit["_source"]
            total = stored.get("total_chunks", 0)
            models.append(
                MlModel(
                    id=hit["_id"],
                    group_id=stored["model_group_id"],
                    group=groups[stored["model_group_id"]],
                    state=stored["model_state"],
                    created=stored["created_time"] / 1000,
                    updated=stored["last_updated_time"] / 1000,
                    chunks=await self._count_chunks(hit["_id"]) if total else 0,
                    total_chunks=total,
                    connector_id=stored.get("connector_id"),
                )
            )
        models = [replace(model, is_abandoned=await self._is_abandoned(model)) for model in models]
        return Inventory(groups, sorted(models, key=lambda model: (model.created, model.id)))

    async def connectors(self) -> dict[str, Json]:
        body = {"size": 1000, "query": {"term": {"name.keyword": self.llm_name}}}
        return {hit["_id"]: hit["_source"] for hit in _hits(await self._ml.search_connectors(body=body))}

    async def await_young_registrations(self) -> None:
        """Waits for new registrations to create their models. Until then, nothing shows whose they are."""
        started = int(time.time() * 1000)
        while True:
            young = [
                {"term": {"task_type": "REGISTER_MODEL"}},
                {"term": {"function_name": "TEXT_EMBEDDING"}},
                {"terms": {"state": UNFINISHED}},
                {"range": {"create_time": {"gte": int((time.time() - YOUNG) * 1000), "lte": started}}},
            ]
            tasks = await self._search_tasks({"size": 100, "query": {"bool": {"filter": young}}})
            if all([await self._is_lost(id, task) for id, task in tasks.items()]):
                return
            await asyncio.sleep(1)

    async def last_deploy(self, model_id: str) -> DeployAttempt | None:
        own = [{"term": {"task_type": "DEPLOY_MODEL"}}, {"term": {"model_id": model_id}}]
        body = {"size": 1, "query": {"bool": {"filter": own}}, "sort": [{"create_time": "desc"}]}
        task = next(iter((await self._search_tasks(body)).values()), None)
        return DeployAttempt(task["create_time"] / 1000, _node_errors(task)) if task else None

    async def embed(self, model_id: str, text: str) -> list[float]:
        return (await self.embed_all(model_id, [text]))[0]

    async def embed_all(
        self, model_id: str, texts: list[str], timeout: float | None = None
    ) -> list[list[float]]:
        body = {"text_docs": texts, "target_response": ["sentence_embedding"], "return_number": True}
        reply = await self._ml.predict(
            algorithm_name="text_embedding", model_id=model_id, body=body, request_timeout=timeout
        )
        return [result["output"][0]["data"] for result in reply["inference_results"]]

    async def register(self, group: str, model: Json) -> str:
        body = model | {"model_group_id": await self._group_id(group)}
        reply = await self._ml.register_model(body=body)
        return str(reply.get("model_id") or (await self._finished(reply["task_id"]))["model_id"])

    async def create_connector(self, connector: Json) -> str:
        body = connector | {"name": self.llm_name, "version": 1}
        return str((await self._ml.create_connector(body=body))["connector_id"])

    async def deploy(self, model_id: str) -> None:
        await self._finished((await self._ml.deploy_model(model_id=model_id))["task_id"], deploys=model_id)

    async def undeploy(self, model_id: str) -> None:
        await self._ml.undeploy_model(model_id=model_id)

    async def delete_model(self, model: MlModel) -> None:
        if model.state != "REGISTERING":
            await self.undeploy(model.id)
        await self._ml.delete_model(model_id=model.id)

    async def delete_group(self, group_id: str) -> None:
        await self._ml.delete_model_group(model_group_id=group_id)

    async def delete_connector(self, connector_id: str) -> None:
        await self._ml.delete_connector(connector_id=connector_id)

    async def _group_id(self, name: str) -> str:
        found = _hits(await self._ml.search_model_group(body={"query": {"term": {"name.keyword": name}}}))
        if found:
            return found[0]["_id"]
        return str((await self._ml.register_model_group(body={"name": name}))["model_group_id"])

    async def _count_chunks(self, model_id: str) -> int:
        found = await self._ml.search_models(body={"size": 0, "query": {"term": {"model_id": model_id}}})
        return in_full(found)["hits"]["total"]["value"]

    async def _search_tasks(self, body: Json) -> dict[str, MlTask]:
        found = await self._ml.search_tasks(body=body)
        return {hit["_id"]: cast(MlTask, hit["_source"]) for hit in _hits(found)}

    async def _running_tasks(self) -> dict[str, MlTask] | None:
        """The tasks that nodes are running, or None if unknown. A task that died keeps its record."""
        try:
            profile = await self._ml.get_profile_tasks()
        except TransportError as error:
            if classify(error) is not Failure.PERMANENT:
                raise
            return None
        nodes = profile.get("nodes", {}).values()
        return {id: task for node in nodes for id, task in node.get("tasks", {}).items()}

    async def _is_lost(self, task_id: str, task: MlTask) -> bool:
        if time.time() < task["create_time"] / 1000 + SETTLING:
            return False
        running = await self._running_tasks()
        return running is not None and task_id not in running

    async def _is_abandoned(self, model: MlModel) -> bool:
        if model.state not in UNDER_WAY or time.time() < model.updated + SETTLING:
            return False
        running = await self._running_tasks()
        # A registration names no model at first.
        if running is None or any(task.get("model_id", model.id) == model.id for task in running.values()):
            return False
        # The task may have ended well since the model was read.
        return bool((await self._ml.get_model(model_id=model.id))["model_state"] == model.state)

    async def _was_deployed(self, model_id: str, since: int) -> bool:
        model = await self._ml.get_model(model_id=model_id)
        return bool(model["model_state"] == "DEPLOYED" and model["last_updated_time"] > since)

    async def _task(self, task_id: str, deploys: str | None) -> MlTask:
        """Reads a task's record, and raises if the task has failed."""
        try:
            task: MlTask = await self._ml.get_task(task_id=task_id)
        except NotFoundError:
            raise TaskFailed("its task is gone") from None
        if task["state"] not in ("COMPLETED", *UNFINISHED):
            breaker = open_breaker(task.get("error"))
            raise Unavailable(breaker) if breaker else TaskFailed(_task_error(task))
        # A busy node can drop a deploy task's last update, and the task then reads RUNNING for ever.
        if task["state"] in UNFINISHED and deploys and await self._was_deployed(deploys, task["create_time"]):
            task["state"] = "COMPLETED"
        return task

    async def _finished(self, task_id: str, *, deploys: str | None = None) -> MlTask:
        deadline, next_check, misses = time.time() + TASK_DEADLINE, 0.0, 0
        while time.time() < deadline:
            try:
                if (task := await self._task(task_id, deploys))["state"] == "COMPLETED":
                    return task
                # Among several nodes, the one that runs the task can restart while no request fails.
                if time.time() > next_check:
                    misses = misses + 1 if await self._is_lost(task_id, task) else 0
                    next_check = time.time() + SETTLING
                if misses > 1:  # After one, the task may just have ended.
                    raise Unavailable("ML Commons has lost the task, as it does when a node restarts.")
            except TransportError as error:
                # The garbage that loading a model leaves can trip the heap's breaker for a moment.
                if classify(error) is not Failure.OVERLOADED:
                    raise
            await asyncio.sleep(0.25)
        raise TaskFailed(f"its task did not end within {TASK_DEADLINE} s")


def _hits(response: Json) -> list[SearchHit]:
    return in_full(response)["hits"]["hits"]


def _node_errors(task: MlTask) -> dict[str, str]:
    """A deploy task holds one error for each node."""
    error = str(task.get("error"))
    return json.loads(error) if error.startswith('{"') else {}


def _task_error(task: MlTask) -> str:
    return next(iter(_node_errors(task).values()), str(task.get("error") or task["state"]))[:300]
