"""What an edit would do, from the steps' own observations. No remedy is started."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from hybridrag.client import Client
from hybridrag.config import Config
from hybridrag.errors import Unavailable
from hybridrag.layout import Embedder
from hybridrag.network import Http
from hybridrag.opensearch import Json
from hybridrag_operator.findings import Blocked, Drift, Needs, Waiting
from hybridrag_operator.kube import KubeError, Send
from hybridrag_operator.loop import config_of
from hybridrag_operator.onlooker import NoModelServers, Onlooker, PartialVault, opensearch_of
from hybridrag_operator.resource import KIND
from hybridrag_operator.runner import UNKNOWN, observe
from hybridrag_operator.stack import Installation, Memory, Stack
from hybridrag_operator.status import status_of
from hybridrag_operator.steps import steps_for
from hybridrag_operator.vault import references


@dataclass
class Plan:
    stack: str
    is_new: bool
    changes: list[str] = field(default_factory=list)
    """The fields that the edit changes."""
    consequences: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    """What the stack would wait for, as things stand."""
    unchecked: list[str] = field(default_factory=list)


async def plan(send: Send, proposed: Json, live: Json | None, tunnel: str | Unavailable | None) -> Plan:
    """`tunnel` is a local address of the live stack's managed OpenSearch, or why there is none."""
    config, current = config_of(proposed), live and config_of(live)
    result = Plan(config.owner, is_new=not live)
    if current:
        result.changes = list(_differences(current.spec.dump(), config.spec.dump(), "spec"))
    kube = Onlooker(send, config)
    await _try_edit(kube, proposed, result)
    if result.blocks:
        return result
    if config.spec.suspend:
        result.waits.append("spec.suspend is set, so nothing happens until it is removed.")

    vault, models = PartialVault(kube), NoModelServers()
    await vault.load([*references(config.spec), *(references(current.spec) if current else ())])
    opensearch = opensearch_of(current or None, vault, tunnel)
    resource = (live or {"metadata": proposed["metadata"] | {"uid": "", "generation": 1}}) | {
        "spec": proposed["spec"]
    }
    async with Client(config, vault, opensearch=opensearch, http=Http(models)) as client:
        operator = Installation(await kube.operator_image(), namespace="")
        stack = Stack(resource, client, kube, vault, operator, Memory(), status_of(resource))
        await _walk(stack, result)
    known = {source.name for source in (current or config).spec.sources}
    for source in config.spec.sources:
        if source.name not in known:
            result.unchecked.append(
                f"The new source {source.name} is synced. A plan does not fetch it to count."
            )
    if current and not stack.cluster and not result.blocks:
        result.consequences += _estimate(stack, current)
        why = f" {tunnel}" if isinstance(tunnel, Unavailable) else ""
        result.unchecked.append(f"OpenSearch was not read, so the counts are those in the status.{why}")
    return result


def _differences(old: object, new: object, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}")
    elif old != new:
        yield path


async def _try_edit(kube: Onlooker, proposed: Json, result: Plan) -> None:
    """Only the API server knows the rules about edits, and the cluster's own policies."""
    try:
        if result.is_new:
            await kube.dry_run(proposed)
        else:
            edit = [{"op": "replace", "path": "/spec", "value": proposed["spec"]}]
            await kube.patch(KIND, proposed["metadata"]["name"], edit, dry_run=True)
    except KubeError as error:
        if error.status == 404 or (error.status == 403 and " cannot " in str(error)):
            result.unchecked.append(f"The API server's rules, which take a dry run of the edit. {error}")
        elif error.status in (400, 403, 422):
            result.blocks.append(str(error))
        else:
            raise


async def _walk(stack: Stack, result: Plan) -> None:
    for name, step in steps_for(stack.spec).items():
        for finding in await observe(step, _with_existing_indexes(stack) if name == "Documents" else stack):
            match finding:
                case Blocked(message):
                    result.blocks.append(message)
                case Drift(consequence=str(consequence)) | Needs(consequence=str(consequence)):
                    result.consequences.append(consequence)
                case Waiting(subject, message) if subject == UNKNOWN or NoModelServers.SAID in message:
                    result.unchecked.append(f"{name}: {message}")
                case Waiting(_, message) if not result.is_new:
                    result.waits.append(f"{name}: {message}")


def _with_existing_indexes(stack: Stack) -> Stack:
    """Documents waits for a new index, which would hide what the same edit deletes from the others."""
    spec = stack.spec
    if not stack.serving or stack.serving == spec.index_names:
        return stack
    indexes = [index for index in spec.indexes if index.name in stack.serving]
    sources = [source for source in spec.sources if spec.index_of(source) in stack.serving]
    narrowed = spec.model_copy(update={"indexes": indexes, "sources": sources})
    config = stack.config.model_copy(update={"spec": narrowed})
    return replace(stack, client=Client(config, opensearch=stack.client.opensearch), report={})


def _estimate(stack: Stack, current: Config) -> Iterator[str]:
    old, new, status = current.spec, stack.spec, stack.last_status
    if Embedder.of(old).id != Embedder.of(new).id:
        yield f"Up to {status.documents or 0:,} documents are re-embedded while the old index serves."
    elif (old.retrieval.languages, old.opensearch.shards) != (new.retrieval.languages, new.opensearch.shards):
        yield f"{status.documents or 0:,} documents are copied to a new index; none is re-embedded."
    kept = {(new.index_of(source), source.name) for source in new.sources}
    counts = {source.name: source.documents for source in status.sources or ()}
    for index, name in ((old.index_of(source), source.name) for source in old.sources):
        if index in new.index_names and (index, name) not in kept:
            yield f"{counts.get(name, 0):,} documents of source {name} are deleted."
