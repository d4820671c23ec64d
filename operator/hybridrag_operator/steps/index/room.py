"""Whether a rollout's new index fits on the disks."""

from opensearchpy import AuthorizationException
from pydantic import ByteSize, TypeAdapter

from hybridrag.index.layout import Meta
from hybridrag.index.stored import FIRST_SAFE_FORMAT
from hybridrag.values import Json
from hybridrag_operator.observation.catalogue import StoredIndex
from hybridrag_operator.observation.settings import allocation_settings
from hybridrag_operator.observation.stack import Stack


async def shortage(stack: Stack, serving: StoredIndex, target: str, meta: Meta) -> str | None:
    """Why the rollout must wait. Filling the disk would stop writes to the index that serves."""
    try:
        rooms = await _rooms(stack)
    except AuthorizationException:
        return None  # A managed service may keep its disks to itself.
    names = [name for name in (serving.name, target) if name in stack.catalogue.raw]
    stats = (await stack.opensearch.indices.stats(index=names, metric="store"))["indices"]
    sizes = {name: index["primaries"]["store"]["size_in_bytes"] for name, index in stats.items()}
    # Vectors are most of an index.
    growth = meta.dimension / serving.meta.dimension
    growth *= serving.meta.embedder.passage_words / meta.embedder.passage_words
    if meta.compressed and not serving.meta.compressed:
        growth *= 1.25  # They are stored beside the exact ones.
    if serving.meta.format < FIRST_SAFE_FORMAT:
        growth *= 2.5  # They were not stored in `_source`.
    needed = sizes[serving.name] * max(growth, 1) - sizes.get(target, 0)
    if needed <= 0:
        return None
    copies = min(len(rooms), 2)
    if sum(min(room // (needed / meta.shards), meta.shards) for room in rooms) >= copies * meta.shards:
        return None
    wants, has = (ByteSize(size).human_readable(separator=" ") for size in (copies * needed, sum(rooms)))
    return (
        f"The rollout to {target} waits for disk space: it needs about {wants}, and OpenSearch has {has} to "
        "spare. Raise spec.opensearch.storage.size, free some space, or revert the edit."
    )


async def _rooms(stack: Stack) -> list[float]:
    """The bytes that each data node can take before it passes the high watermark."""
    settings = await allocation_settings(stack)
    nodes = await stack.opensearch.nodes.stats(node_id="data:true", metric="fs")
    disks = [node["fs"]["total"] for node in nodes["nodes"].values()]
    return [max(disk["available_in_bytes"] - _reserve(settings, disk["total_in_bytes"]), 0) for disk in disks]


def _reserve(settings: Json, total: int) -> float:
    """A watermark is a percentage or a ratio that may be used, or a size that must stay free."""
    if settings["disk.threshold_enabled"] == "false":
        return 0
    watermark: str = settings["disk.watermark.high"].lower()
    if watermark.endswith("%"):
        return total * (1 - float(watermark[:-1]) / 100)
    if watermark[-1].isdigit():
        return total * (1 - float(watermark))
    size = watermark.removesuffix("b")
    return TypeAdapter(ByteSize).validate_python(size if size[-1].isdigit() else f"{size}ib")
