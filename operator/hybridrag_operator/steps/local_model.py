"""An embedding model inside ML Commons: one of it, with all its chunks, deployed."""

import asyncio
import contextlib
import json
import re
import time
from functools import partial

from opensearchpy import TransportError

from hybridrag.errors import Unavailable
from hybridrag.layout import Embedder
from hybridrag.ml import MlModel, TaskFailed, open_breaker, registration
from hybridrag.opensearch import failure_of, status_of
from hybridrag_operator.findings import Cause, Drift, Findings, Needs, Refused, Remedy, Waiting
from hybridrag_operator.stack import LiveModel, Stack

PROBE = "An inverted index maps each word to the documents that hold it."
"""Part of the stored format: indexes keep the start of its vector."""
DEADLINES = {"REGISTERING": 300, "DEPLOYING": 120}
AUTO_REDEPLOY_SECONDS = 30
LOADED = ("DEPLOYED", "PARTIALLY_DEPLOYED")
DRAIN_SECONDS = 2
"""For requests that took a model's id from its pipeline just before that was rebound."""


async def observe(stack: Stack, embedder: Embedder) -> Findings:
    subject, group = f"Model {embedder.model} ({embedder.weights[:6]})", stack.ml.group_of(embedder)
    models = (await stack.inventory()).of(group)
    try:
        live = await _first_that_answers(stack, embedder, models)
    except Unavailable as error:
        yield Waiting(subject, str(error))
        return

    whole = [model for model in models if model.whole]
    register: dict[str, Remedy] = {"register it afresh": partial(_register, stack, embedder, live, models)}
    if live and live.whole:
        if live.state == "PARTIALLY_DEPLOYED":
            yield Drift(
                subject, "is not loaded on every node", {"deploy it": partial(_deploy, stack, live.id)}
            )
        for spare in (model for model in models if model is not live):
            # Removing a model that lost chunks ends the repair that replaced it, and is not another.
            cause = Cause.DAMAGE if spare.whole or spare.state == "REGISTERING" else Cause.CHANGE
            async for finding in retire(stack, [spare], "is a spare copy", cause):
                yield finding
    elif busy := next(filter(is_busy, models), None):
        yield Waiting(subject, f"{subject} is {busy.state.lower()}.")
    elif whole:
        model = whole[0]
        remedies: dict[str, Remedy] = {}
        if model.state in LOADED:
            # After a restart the state is stale, and ML Commons redeploys by itself.
            remedies["wait for ML Commons to redeploy it"] = partial(_await_redeploy, stack, model)
        if model.state != "DEPLOYING":
            remedies["deploy it"] = partial(_deploy, stack, model.id)
        remedies["undeploy and deploy it"] = partial(redeploy, stack, model.id)
        yield Drift(subject, f"gives no vector in state {model.state}", remedies | register)
    elif not models:
        yield Drift(subject, "is not registered", {"register it": register["register it afresh"]})
    elif (broken := models[-1]).state == "REGISTERING":
        yield Drift(subject, "is stuck in REGISTERING", register)
    else:
        yield Drift(subject, f"has {broken.chunks} of its {broken.total_chunks} chunks", register)


async def unused(stack: Stack, kept: list[Embedder]) -> Findings:
    """Models and groups that no kept index names."""
    inventory = await stack.inventory()
    wanted = set(map(stack.ml.group_of, kept)) | ({stack.ml.llm_name} if stack.spec.llm else set())
    models = [model for model in inventory.models if model.group not in {*wanted, stack.ml.llm_name}]
    async for finding in retire(stack, models, "is no longer used", Cause.ROUTINE):
        yield finding
    for id, name in inventory.groups.items():
        is_twin = list(inventory.groups.values()).count(name) > 1 and inventory.of(name)
        if (name not in wanted or is_twin) and all(model.group_id != id for model in inventory.models):
            remedy = {"delete it": partial(stack.ml.delete_group, id)}
            yield Drift(f"Model group {id}", "is empty", remedy, Cause.ROUTINE)


async def retire(stack: Stack, models: list[MlModel], problem: str, cause: Cause) -> Findings:
    """Make before break: a model goes only once no pipeline names it."""

    async def delete(model: MlModel) -> None:
        await asyncio.sleep(DRAIN_SECONDS)
        await stack.ml.delete_model(model)

    for model in models:
        if model.id in json.dumps(await stack.pipelines()):
            if cause is not Cause.ROUTINE:
                yield Needs("Pipelines")
        elif not is_busy(model):
            yield Drift(f"Model {model.id}", problem, {"delete it": partial(delete, model)}, cause)


async def redeploy(stack: Stack, model_id: str) -> None:
    await stack.ml.undeploy(model_id)
    await _deploy(stack, model_id)


def is_busy(model: MlModel) -> bool:
    return time.time() - model.updated < DEADLINES.get(model.state, float("-inf"))


async def _first_that_answers(stack: Stack, embedder: Embedder, models: list[MlModel]) -> MlModel | None:
    # One that has lost chunks answers until it is next deployed, and so serves until it is replaced.
    for model in sorted(models, key=lambda model: not model.whole):
        if model.state in (*LOADED, "DEPLOYING") and (vector := await _vector(stack, model)):
            stack.models[embedder.weights] = LiveModel(model.id, vector)
            return model
    return None


async def _vector(stack: Stack, model: MlModel) -> list[float] | None:
    """None if the model is at fault. Raises if that cannot be told."""
    try:
        return await stack.ml.embed(model.id, PROBE)
    except TransportError as error:
        if breaker := open_breaker(failure_of(error)):
            raise Unavailable(breaker) from error
        said = json.dumps(failure_of(error))
        if status_of(error) in (None, 401, 403, 429, 502, 503, 504) or "no_shard_available" in said:
            raise
        return None


async def _await_redeploy(stack: Stack, model: MlModel) -> None:
    deadline = time.time() + AUTO_REDEPLOY_SECONDS
    while time.time() < deadline and not await _vector(stack, model):
        await asyncio.sleep(1)
        # A model also reads as loaded for a moment after someone undeploys or deletes it.
        models = (await stack.ml.inventory()).models
        if not any(now.id == model.id and now.state in (*LOADED, "DEPLOYING") for now in models):
            raise TaskFailed("ML Commons is not redeploying it.")


async def _deploy(stack: Stack, model_id: str) -> None:
    try:
        await stack.ml.deploy(model_id)
    except TaskFailed as error:
        if re.search("pytorch|djl", str(error), re.IGNORECASE):
            raise Refused(
                f"OpenSearch cannot load PyTorch, which it downloads at the first deploy ({error}). "
                "Give it a route out, or an image that holds the libraries."
            ) from error
        raise


async def _register(stack: Stack, embedder: Embedder, live: MlModel | None, earlier: list[MlModel]) -> None:
    group = stack.ml.group_of(embedder)
    # An operator that was killed may have asked already.
    await stack.ml.await_young_registrations()
    if {model.id for model in (await stack.ml.inventory()).of(group)} - {model.id for model in earlier}:
        return
    try:
        model_id = await stack.ml.register(group, registration(embedder))
    except TaskFailed as error:
        raise TaskFailed(_registration_failure(embedder, str(error))) from error
    # Deleted only now, since the archive might have been gone. A failure here is left to a later pass.
    for model in earlier:
        if model is not live:
            with contextlib.suppress(TransportError):
                await stack.ml.delete_model(model)
    await _deploy(stack, model_id)


def _registration_failure(embedder: Embedder, said: str) -> str:
    """A task's error can be as little as a host name."""
    if not embedder.archive:
        return (
            f'OpenSearch could not get "{embedder.model}" from its catalogue ({said}). Check '
            "spec.embedding.model and .version. With no route out, set spec.network.proxy or an archive."
        )
    if "model content changed" in said:
        return "The archive has another SHA-256. Correct spec.embedding.archive.sha256."
    return f"OpenSearch could not fetch or read the archive ({said}). Check spec.embedding.archive.url."
