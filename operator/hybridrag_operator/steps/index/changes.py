"""The writes that create, describe and route a stack's indexes. Each can be cut short and made again."""

import time

from hybridrag.engines.registry import index_body, index_settings
from hybridrag.index import layout
from hybridrag.index.layout import REMEMBER_DELETES, TO_RESTORE, Meta, mark_alias
from hybridrag.values import Json
from hybridrag_operator.observation.catalogue import Lineage
from hybridrag_operator.observation.settings import create_index, replica_settings
from hybridrag_operator.observation.stack import Stack


async def template(stack: Stack, index: str, meta: Meta) -> Json:
    settings = index_settings(index, meta) | await replica_settings(stack)
    alias = index.rpartition(".")[0]
    return {
        "index_patterns": [f"{alias}.*"],
        # Templates that overlap need different priorities, and an alias can start a longer one.
        "priority": 500 + len(alias),
        "composed_of": [],
        "template": {"settings": settings, "mappings": layout.mappings(meta)},
    }


async def put_template(stack: Stack, index: str, meta: Meta) -> None:
    await stack.opensearch.indices.put_index_template(
        name=index.rpartition(".")[0], body=await template(stack, index, meta)
    )


async def write_meta(stack: Stack, index: str, meta: Meta) -> None:
    await stack.opensearch.indices.put_mapping(index=index, body={"_meta": {"hybridrag": meta.dump()}})


def entering(state: str, meta: Meta, after: Meta | None = None) -> Meta:
    """The description of an index that enters a state now. That is after `after`, whatever the clocks say."""
    since = max(time.time(), after.since + 0.001 if after else 0)
    served_until = meta.since if meta.state == "previous" else meta.served_until
    changes = {"state": state, "since": since, "served_until": served_until if state == "building" else None}
    return meta.model_copy(update=changes)


async def unblock(stack: Stack, index: str) -> None:
    await stack.client.opensearch.indices.put_settings(index=index, body={"index.blocks.write": None})


async def prepare(stack: Stack, index: str, meta: Meta) -> None:
    """Creates a rollout's index, or takes a kept one into use again."""
    if index in stack.catalogue.raw:
        await put_template(stack, index, meta)
        await unblock(stack, index)
        await write_meta(stack, index, meta)
    else:
        await _create(stack, index, meta, [], {})


async def _create(stack: Stack, index: str, meta: Meta, aliases: list[str], settings: Json) -> None:
    # First, because an earlier template would merge its fields into the new index.
    await put_template(stack, index, meta)
    body: Json = index_body(index, meta) | {"aliases": {alias: {} for alias in aliases}}
    await create_index(stack, index, body | {"settings": body["settings"] | settings})


async def point_alias(stack: Stack, lineage: Lineage, index: str) -> None:
    alias = lineage.alias
    actions: list[Json] = [{"remove": {"index": holder, "alias": alias}} for holder in lineage.holders]
    await stack.opensearch.indices.update_aliases(
        body={"actions": [*actions, {"add": {"index": index, "alias": alias}}]}
    )


async def start_serving(stack: Stack, lineage: Lineage, index: str, meta: Meta) -> None:
    """A new index is born with its alias. Any other state of the alias is the next pass's to mend."""
    is_free = not (lineage.usurped or lineage.holders)
    aliases = [lineage.alias] if is_free else []
    settings = {}
    if stack.spec.restores or lineage.survivors:
        aliases.append(mark_alias(lineage.alias, TO_RESTORE))
        settings = REMEMBER_DELETES
    await _create(stack, index, entering("serving", meta), aliases, settings)
