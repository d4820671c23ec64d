"""An embedding model inside ML Commons: one of it, with all its chunks, deployed."""

import asyncio
import contextlib
import json
import re
import time
from collections.abc import AsyncIterator
from functools import partial

from opensearchpy import TransportError

from hybridrag.engines.pipelines.ml_commons import LOADED, MlModel, is_from_catalogue, registration
from hybridrag.errors import TaskFailed, Unavailable
from hybridrag.failures import Failure, classify
from hybridrag.index.layout import SIGNATURE_TEXT, Embedder
from hybridrag.opensearch.replies import failure_of, http_status, open_breaker
from hybridrag.spec import Spec
from hybridrag_operator.engines import own_server
from hybridrag_operator.engines.pipelines import runtime
from hybridrag_operator.engines.pipelines.stored import inventory_of, ml_commons, pipelines_of
from hybridrag_operator.findings import (
    Cause,
    Drift,
    Finding,
    Findings,
    Needs,
    Refused,
    Remedy,
    Waiting,
)
from hybridrag_operator.observation.facts import BoundPipelines, LiveModel, ServedModels
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.stack import Stack

DEADLINES = {"REGISTERING": 300, "DEPLOYING": 120}
AUTO_REDEPLOY_SECONDS = 30
DRAIN_SECONDS = 2
"""A model is deleted this late, for requests that took its id just before its pipeline changed."""


def is_from_own_server(embedder: Embedder, spec: Spec) -> bool:
    return not (embedder.archive or is_from_catalogue(embedder, spec))


async def observe(stack: Stack, embedder: Embedder) -> AsyncIterator[Finding | LiveModel]:
    subject, group = f"Model {embedder.model} ({embedder.weights[:6]})", ml_commons(stack).group_of(embedder)
    models = (await inventory_of(stack)).of(group)
    is_ours = is_from_own_server(embedder, stack.spec)
    if is_ours and own_server.is_awaited(stack, embedder):
        yield Needs(ServedModels.step)
        return
    try:
        live, vector = await _first_that_answers(stack, models)
        if live:
            yield LiveModel(live.id, vector, await own_server.first_pin(stack, embedder) if is_ours else None)
    except Unavailable as error:
        yield Waiting(subject, str(error))
        return

    intact = [model for model in models if model.is_intact]
    register: dict[str, Remedy] = {"register it afresh": partial(_register, stack, embedder, live, models)}
    if live and live.is_intact:
        if live.state == "PARTIALLY_DEPLOYED":
            deploy = {"deploy it": partial(_deploy, stack, live.id)}
            yield await _unloaded(stack, live, Drift(subject, "is not loaded on every node", deploy))
        elif live.state == "DEPLOYED":
            stack.memory.keep(_unloaded_since(live), None, 0)
        for spare in (model for model in models if model is not live):
            # Removing a model that lost chunks ends the repair that replaced it, and is not another.
            cause = Cause.DAMAGE if spare.is_intact or spare.state == "REGISTERING" else Cause.CHANGE
            async for finding in retire(stack, [spare], "is a spare copy", cause):
                yield finding
    elif busy := next(filter(is_busy, models), None):
        yield Waiting(subject, f"{subject} is {busy.state.lower()}.")
    elif intact:
        model = intact[0]
        remedies: dict[str, Remedy] = {}
        if model.state != "DEPLOYING":
            remedies["deploy it"] = partial(_deploy, stack, model.id)
        remedies["undeploy and deploy it"] = partial(redeploy, stack, model.id)
        drift = Drift(subject, f"gives no vector in state {model.state}", remedies | register)
        yield await _unloaded(stack, model, drift)
    elif not models:
        yield Drift(subject, "is not registered", {"register it": register["register it afresh"]})
    elif (broken := models[-1]).state == "REGISTERING":
        yield Drift(subject, "is stuck in REGISTERING", register)
    else:
        yield Drift(subject, f"has {broken.chunks} of its {broken.total_chunks} chunks", register)


async def unused(stack: Stack, kept: list[Embedder]) -> Findings:
    """Models and groups that no kept index names."""
    ml, inventory = ml_commons(stack), await inventory_of(stack)
    wanted = set(map(ml.group_of, kept))
    if stack.spec.llm:
        wanted.add(ml.llm_name)
    models = [model for model in inventory.models if model.group not in {*wanted, ml.llm_name}]
    async for finding in retire(stack, models, "is no longer used", Cause.ROUTINE):
        yield finding
    for id, name in inventory.groups.items():
        is_twin = list(inventory.groups.values()).count(name) > 1 and inventory.of(name)
        if (name not in wanted or is_twin) and all(model.group_id != id for model in inventory.models):
            remedy = {"delete it": partial(ml.delete_group, id)}
            yield Drift(f"Model group {id}", "is empty", remedy, Cause.ROUTINE)


async def retire(stack: Stack, models: list[MlModel], problem: str, cause: Cause) -> Findings:
    """Make before break: a model goes only once no pipeline names it."""

    async def delete(model: MlModel) -> None:
        await asyncio.sleep(DRAIN_SECONDS)
        await ml_commons(stack).delete_model(model)

    for model in models:
        if model.id in json.dumps(await pipelines_of(stack)):
            if cause is not Cause.ROUTINE:
                yield Needs(BoundPipelines.step)
        elif not is_busy(model):
            yield Drift(f"Model {model.id}", problem, {"delete it": partial(delete, model)}, cause)


async def redeploy(stack: Stack, model_id: str) -> None:
    await ml_commons(stack).undeploy(model_id)
    await _deploy(stack, model_id)


def is_busy(model: MlModel) -> bool:
    return not model.is_abandoned and time.time() - model.updated < DEADLINES.get(model.state, float("-inf"))


def _unloaded_since(model: MlModel) -> Topic[float]:
    return Topic(f"unloaded {model.group}")


async def _unloaded(stack: Stack, model: MlModel, drift: Drift) -> Finding:
    """The drift, unless the operator's own deploy is not needed yet, or cannot work."""
    if finding := await runtime.needs_restart(stack, model):
        return finding
    # After a restart the state is stale, and ML Commons redeploys by itself. That is no repair.
    if model.state in LOADED or model.is_abandoned:
        since = stack.memory.recall(_unloaded_since(model), None) or time.time()
        stack.memory.keep(_unloaded_since(model), None, since)
        if time.time() < since + AUTO_REDEPLOY_SECONDS:
            wait = f"The operator will wait for ML Commons to redeploy it, for {AUTO_REDEPLOY_SECONDS} s."
            return Waiting(drift.subject, f"{drift.message} {wait}")
    return drift


async def _first_that_answers(stack: Stack, models: list[MlModel]) -> tuple[MlModel | None, list[float]]:
    # One that has lost chunks answers until it is next deployed, and so serves until it is replaced.
    for model in sorted(models, key=lambda model: not model.is_intact):
        if model.state in (*LOADED, "DEPLOYING") and (vector := await _vector(stack, model)):
            return model, vector
    return None, []


async def _vector(stack: Stack, model: MlModel) -> list[float] | None:
    """The model's vector for a fixed text, or None if the model is at fault. Raises if that is unclear."""
    try:
        return await ml_commons(stack).embed(model.id, SIGNATURE_TEXT)
    except TransportError as error:
        if breaker := open_breaker(failure_of(error)):
            raise Unavailable(breaker) from error
        # A login that is refused says nothing about the model either.
        if classify(error) is not Failure.PERMANENT or http_status(error) in (401, 403):
            raise
        return None


async def _deploy(stack: Stack, model_id: str) -> None:
    try:
        await ml_commons(stack).deploy(model_id)
    except TaskFailed as error:
        if re.search("pytorch|djl", str(error), re.IGNORECASE):
            raise Refused(
                f"OpenSearch cannot load PyTorch, which it downloads at the first deploy ({error}). "
                f"{runtime.CURE}, and then restart it."
            ) from error
        raise


async def _register(stack: Stack, embedder: Embedder, live: MlModel | None, earlier: list[MlModel]) -> None:
    ml = ml_commons(stack)
    group = ml.group_of(embedder)
    # An operator that was killed may have asked already.
    await ml.await_young_registrations()
    if {model.id for model in (await ml.inventory()).of(group)} - {model.id for model in earlier}:
        return
    try:
        model_id = await ml.register(group, registration(await _with_archive(stack, embedder)))
    except TaskFailed as error:
        raise TaskFailed(_registration_failure(stack, embedder, str(error))) from error
    # Deleted only now, since the archive might have been gone. A failure here is left to a later pass.
    for model in earlier:
        if model is not live:
            with contextlib.suppress(TransportError):
                await ml.delete_model(model)
    await _deploy(stack, model_id)


async def _with_archive(stack: Stack, embedder: Embedder) -> Embedder:
    if not is_from_own_server(embedder, stack.spec):
        return embedder
    archive = stack.client.servers.own.archive_of(await own_server.describe(stack, embedder))
    return embedder.model_copy(update={"archive": archive})


def _registration_failure(stack: Stack, embedder: Embedder, said: str) -> str:
    """A task's error can be as little as a host name."""
    if is_from_own_server(embedder, stack.spec):
        return (
            f"OpenSearch could not fetch the model from {stack.config.models_url} ({said}). An external one "
            "must be admitted by spec.network.allowFrom. If it cannot get there, use Direct or an archive."
        )
    if not embedder.archive:
        return (
            f'OpenSearch could not get "{embedder.model}" from its catalogue ({said}). Check '
            "spec.embedding.model and .version. With no route out, set spec.network.proxy or an archive. "
            "If the stack runs its architecture, add @main to its name to take it from Hugging Face."
        )
    if "model content changed" in said:
        return "The archive has another SHA-256. Correct spec.embedding.archive.sha256."
    return f"OpenSearch could not fetch or read the archive ({said}). Check spec.embedding.archive.url."
