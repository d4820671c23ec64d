"""Index: template, index and alias match the spec."""

import time
from collections.abc import Iterator
from functools import partial

from opensearchpy import NotFoundError

from hybridrag.engines.registry import engine_settings
from hybridrag.index.layout import FORMAT, Embedder, Meta, signature
from hybridrag.index.stored import FIRST_SAFE_FORMAT
from hybridrag.state.index import STATE_INDEX_BODY
from hybridrag.values import Json
from hybridrag_operator.api.status import IndexStatus, timestamp
from hybridrag_operator.engines.registry import driver_of
from hybridrag_operator.findings import Blocked, Cause, Drift, Findings, Needs, Waiting
from hybridrag_operator.observation.catalogue import Lineage, StoredIndex
from hybridrag_operator.observation.facts import Indexes, LiveModels, McpAvailable
from hybridrag_operator.observation.memory import Topic
from hybridrag_operator.observation.settings import create_index
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.index import changes, expiry, room
from hybridrag_operator.steps.index.copying import Copy, adopt_stray
from hybridrag_operator.steps.index.rollout import finish_swap, roll_out
from hybridrag_operator.workloads.supervisor import remove_jobs, unwanted

FOREIGN_BLOCKS = ("index.blocks.read", "index.blocks.read_only")
"""Neither the operator nor OpenSearch sets these, so they are a person's to lift."""
FINAL_PIPELINE = "index.final_pipeline"


async def observe(stack: Stack) -> Findings:
    lineages, statuses = stack.lineages, {status.name: status for status in stack.last_status.indexes or ()}
    state = stack.catalogue.lineage(stack.client.state.name)
    if not state.holders:
        yield Drift(f"Index {state.alias}", "is missing", {"create it": partial(_create_state_index, stack)})
    serving = []
    for name, lineage in lineages.items():
        if lineage.usurped and not lineage.indexes and name not in statuses:
            yield Blocked(
                f"An index named {lineage.alias} exists and is not this stack's. Use another index name."
            )
            continue
        served = statuses[name].serving if name in statuses else None
        async for finding in _lineage(stack, name, lineage, served):
            yield finding
        if lineage.serving:
            statuses[name] = _status(stack, name, lineage.alias, lineage.serving)
            if state.holders and lineage.is_routed:
                serving.append(name)
    stack.facts.publish(
        indexes := Indexes(tuple(serving), tuple(statuses[name] for name in lineages if name in statuses))
    )
    stack.facts.status.update(indexes=list(indexes.statuses))
    copies = [copy.supervisor.task for lineage in lineages.values() for copy in _copies(stack, lineage)]
    for finding in unwanted(stack.platform, await stack.jobs("copy", "adopt"), copies):
        yield finding
    async for finding in expiry.observe(stack):
        yield finding


def _copies(stack: Stack, lineage: Lineage) -> Iterator[Copy]:
    """The copies that are under way, or due."""
    target = lineage.target(stack.spec)
    for index in lineage.in_service:
        if index.name != target:
            yield Copy(stack, lineage, "copy", index.name, target)
        if lineage.usurped:
            yield Copy(stack, lineage, "adopt", lineage.alias, index.name)


async def _lineage(stack: Stack, name: str, lineage: Lineage, served: str | None) -> Findings:
    serving, target = lineage.serving, lineage.target(stack.spec)
    meta = _wanted_meta(stack, lineage)
    if not serving:
        if isinstance(meta, Needs):
            yield meta
        else:
            create = {"create it": partial(_create, stack, name, lineage, meta)}
            yield Drift(f"Index {lineage.alias}", f"is missing{_loss(stack, lineage, served)}", create)
        return

    # A rollout also blocks writes and swaps the alias, so these repairs wait until it ends. They do so
    # by having the same subject.
    subject = f"Index {lineage.alias}"
    if len(lineage.in_service) > 1:
        yield Drift(
            subject,
            "was left halfway through a swap",
            {"finish it": partial(finish_swap, stack, lineage, serving)},
        )
        return
    embedder = _readdressed(serving.meta.embedder, stack.embedder)
    if serving.is_blocked:
        yield Drift(
            subject, "refuses writes", {"lift the block": partial(changes.unblock, stack, serving.name)}
        )
    elif embedder != serving.meta.embedder and stack.live_model(embedder):
        moved = serving.meta.model_copy(update={"embedder": embedder})
        record = {"record the new one": partial(changes.write_meta, stack, serving.name, moved)}
        yield Drift(subject, "names its model's earlier address", record, Cause.CHANGE)
    elif serving.name != target:
        async for finding in _rollout(stack, name, lineage, serving, meta):
            yield finding

    async for finding in _serving(stack, lineage, serving):
        yield finding
    if serving.name != target:
        return
    subject = f"Template {lineage.alias}"
    template = await stack.from_state(Topic(subject), partial(_template, stack, lineage.alias))
    if template != await changes.template(stack, target, serving.meta):
        put = partial(changes.put_template, stack, target, serving.meta)
        yield Drift(subject, "is missing or was edited", {"write it": put})


def _loss(stack: Stack, lineage: Lineage, served: str | None) -> str:
    """What becomes of the documents of an index that is missing."""
    kept = [(until, index.name) for index in lineage.survivors if (until := index.served_until)]
    if stack.spec.restores:
        unless = f", unless {max(kept)[1]} is newer" if kept else ""
        loss = f"; its last backup is restored{unless}, and then the sources are synced again"
    elif kept:
        until, name = max(kept)
        loss = (
            f"; it is restored from {name}, which served until {timestamp(until)}. Documents with no "
            "source are as they were then, even if deleted since; the sources are synced again"
        )
    else:
        copied = f", except those copied to {lineage.survivors[-1].name}" if lineage.survivors else ""
        loss = f", so its documents with no source are gone{copied}; the sources are synced again"
    if served in stack.catalogue.raw and served not in [index.name for index in lineage.indexes]:
        loss += f". The index now named {served} is not the operator's, and is left as it is"
    return loss if served or lineage.survivors else ""


async def _create(stack: Stack, name: str, lineage: Lineage, meta: Meta) -> None:
    # A copy that reads the lost index would take its successor for it.
    await remove_jobs(stack.platform, lambda job: (job.kind, job.index) == ("copy", name))
    await changes.start_serving(stack, lineage, lineage.next_name, meta)


async def _rollout(
    stack: Stack, name: str, lineage: Lineage, serving: StoredIndex, meta: Meta | Needs
) -> Findings:
    subject, target = f"Index {lineage.alias}", lineage.target(stack.spec)
    consequence = await _cost(stack, lineage, serving)
    if isinstance(meta, Needs):
        yield Needs(meta.step, consequence)
        return
    is_outdated = serving.meta.format < FORMAT
    # MCP pods of an earlier release would refuse the new format.
    if is_outdated and (server := await stack.platform.server("mcp")) and not server.is_current:
        yield Needs(McpAvailable.step, consequence)
        return
    has_begun = await Copy(stack, lineage, "copy", serving.name, target).supervisor.job()
    if not has_begun and (shortage := await room.shortage(stack, serving, target, meta)):
        yield Waiting(subject, shortage)
        yield Needs(Indexes.step, consequence)  # This only tells `hybridrag plan` of the consequence.
        return
    remedy = {f"roll out {target}": partial(roll_out, stack, name, lineage, serving, meta)}
    problem = "has the format of an earlier release" if is_outdated else "was built for an earlier spec"
    yield Drift(subject, problem, remedy, Cause.CHANGE, consequence=consequence)


def _readdressed(built_with: Embedder, wanted: Embedder) -> Embedder:
    """An index follows its model to a new address, even one that is about to be replaced."""
    if built_with.id == wanted.id:
        return wanted
    address = {"url": wanted.url, "api_key_secret": wanted.api_key_secret}
    return built_with.model_copy(update=address) if built_with.weights == wanted.weights else built_with


def _wanted_meta(stack: Stack, lineage: Lineage) -> Meta | Needs:
    """The description of the index that the spec asks for, once its model and pipelines are there."""
    spec, embedder = stack.spec, stack.embedder
    if not (model := stack.live_model(embedder)):
        return Needs(LiveModels.step)
    if needs := driver_of(spec).index_needs(stack, lineage.target(spec)):
        return needs
    if fitting := lineage.fitting(spec):
        return fitting.meta.model_copy(update={"embedder": embedder})
    return Meta(
        state="building",
        since=time.time(),
        embedder=embedder,
        dimension=len(model.vector),
        signature=signature(model.vector),
        languages=spec.retrieval.languages,
        shards=spec.opensearch.shards,
        compressed=spec.retrieval.compress_vectors,
    )


async def _serving(stack: Stack, lineage: Lineage, serving: StoredIndex) -> Findings:
    alias, subject, indices = f"Alias {lineage.alias}", f"Index {serving.name}", stack.opensearch.indices
    if lineage.usurped:
        adopt = partial(adopt_stray, stack, lineage, serving)
        yield Drift(alias, "was taken by a stray write", {"keep its documents and restore the alias": adopt})
    elif lineage.holders != {serving.name: {}}:
        point = partial(changes.point_alias, stack, lineage, serving.name)
        yield Drift(alias, "was edited" if lineage.holders else "is missing", {"restore it": point})
    pipelines = engine_settings(serving.name, serving.meta)
    if "index.verified_before_close" in serving.settings:
        yield Drift(subject, "is closed", {"open it": partial(indices.open, index=serving.name)})
    elif serving.settings.get("index.blocks.read_only_allow_delete") == "true":
        yield Waiting(
            subject,
            f"OpenSearch's disk is past its flood-stage watermark, so {serving.name} refuses writes. "
            "Free some space, or raise spec.opensearch.storage.size.",
        )
    elif blocks := [name for name in FOREIGN_BLOCKS if serving.settings.get(name) == "true"]:
        yield Waiting(
            subject, f"Someone has set {blocks[0]} on {serving.name}. Set it to null when you are done."
        )
    elif not pipelines.items() <= serving.settings.items():
        restore = partial(indices.put_settings, index=serving.name, body=pipelines)
        yield Drift(subject, "does not use its pipelines", {"restore its settings": restore})
    elif serving.settings.get(FINAL_PIPELINE, "_none") != "_none":
        detach = partial(indices.put_settings, index=serving.name, body={FINAL_PIPELINE: None})
        yield Drift(
            subject, f"has {FINAL_PIPELINE} set, which can drop or alter any write", {"unset it": detach}
        )


async def _cost(stack: Stack, lineage: Lineage, serving: StoredIndex) -> str:
    if fitting := lineage.fitting(stack.spec):
        return f"{lineage.alias} moves to {fitting.name}; only documents that it lacks are embedded."
    count = (await stack.opensearch.count(index=serving.name))["count"]
    if serving.meta.embedder.id == Embedder.of(stack.spec).id:
        some = "only the long ones are" if serving.meta.format < FIRST_SAFE_FORMAT else "none is"
        return f"{count:,} documents of {lineage.alias} are copied to a new index; {some} re-embedded."
    return (
        f"{count:,} documents of {lineage.alias} are re-embedded into a new index while the old one serves."
    )


async def _template(stack: Stack, name: str) -> Json:
    """The index template as it is stored, or an empty one if it is missing."""
    try:
        [found] = (await stack.opensearch.indices.get_index_template(name=name))["index_templates"]
    except NotFoundError:
        return {}
    stored: Json = found["index_template"]
    # This API ignores `flat_settings`.
    content = stored.get("template", {})
    return stored | {"template": content | {"settings": dict(_flattened(content.get("settings", {})))}}


def _flattened(settings: Json, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in settings.items():
        yield from (
            _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
        )


async def _create_state_index(stack: Stack) -> None:
    alias, indices = stack.client.state.name, stack.opensearch.indices
    if f"{alias}.1" not in stack.catalogue.raw:
        mappings = STATE_INDEX_BODY["mappings"] | {"_meta": {"owner": stack.config.owner}}
        await create_index(stack, f"{alias}.1", STATE_INDEX_BODY | {"mappings": mappings})
    await indices.put_alias(index=f"{alias}.1", name=alias)


def _status(stack: Stack, name: str, alias: str, serving: StoredIndex) -> IndexStatus:
    return IndexStatus(
        name=name,
        alias=alias,
        serving=serving.name,
        model=serving.meta.embedder.model,
        revision=serving.meta.embedder.pin and serving.meta.embedder.pin.revision,
        splitter=serving.meta.embedder.splitter,
        **driver_of(serving.meta.embedder).index_status(serving.name),
        **driver_of(stack.spec).alias_status(stack.spec, alias),
    )
