"""What an edit would do, from the steps' own observations. No remedy is started."""

from collections.abc import Iterator
from dataclasses import replace

from hybridrag.api.client import Client
from hybridrag.errors import Unavailable
from hybridrag.index.layout import Embedder, shape_of
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import Http
from hybridrag.values import Json
from hybridrag_operator.api.resource import KIND, Resource, config_of
from hybridrag_operator.api.status import status_of
from hybridrag_operator.findings import Blocked, Drift, Needs, Waiting
from hybridrag_operator.observation import security
from hybridrag_operator.observation.facts import Cluster, Documents, Indexes
from hybridrag_operator.observation.memory import Memory
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import UNKNOWN, observe
from hybridrag_operator.offline import edits
from hybridrag_operator.offline.edits import Plan
from hybridrag_operator.offline.viewer import NoModelServers, NotAsked, ViewerKube, opensearch_of
from hybridrag_operator.steps import STEPS, steps_of
from hybridrag_operator.workloads.kubernetes import Installation, Kubernetes
from hybridrag_operator.workloads.kubernetes.client import KubeError, Send
from hybridrag_operator.workloads.secrets import LoadedSecrets, UnreadableKey, operator_keys, references

NEW_STACK = {"uid": "", "generation": 1}


async def plan(send: Send, proposed: Json, live: Json | None, tunnel: str | Unavailable | None) -> Plan:
    """`tunnel` is a local address of the live stack's managed OpenSearch, or why there is none."""
    config, current = config_of(proposed), live and config_of(live)
    result = Plan(config.owner, is_new=not live)
    if current:
        result.changes = list(_differences(current.spec.dump(), config.spec.dump(), "spec"))
    kube = ViewerKube(send, config)
    await _try_edit(kube, proposed, result)
    if result.blocks:
        return result
    if config.spec.suspend:
        result.waits.append("spec.suspend is set, so nothing happens until it is removed.")

    stored = live or {"metadata": proposed["metadata"] | NEW_STACK}
    resource = Resource(metadata=stored["metadata"], spec=proposed["spec"], status=stored.get("status", {}))
    operator = Installation(await kube.operator_image())
    platform = Kubernetes(kube, operator, config.name, resource["metadata"]["uid"])
    status, declared = status_of(live or {}), config
    if current and await security.awaits_security(platform, current, status):
        current = security.without_security(current)
    if await security.awaits_security(platform, config, status) and await platform.images_without_security():
        config = security.without_security(config)

    secrets, models = LoadedSecrets(platform), NoModelServers()
    await secrets.load([*references(config.spec), *(operator_keys(current) if current else ())])
    opensearch = opensearch_of(current or None, secrets, tunnel)
    async with Client(config, secrets, opensearch=opensearch, http=Http(models)) as client:
        stack = Stack(
            resource, client, platform, secrets, Memory(), status, defers_security=config != declared
        )
        await _walk(stack, result)
        await edits.add_source_edits(stack, (current or config).spec, result)
    if current:
        result.consequences += edits.grants(current.spec.mcp, config.spec.mcp)
    if current and not stack.facts.get(Documents) and not result.blocks:
        if stack.facts.get(Cluster):
            result.cannot_tell("What the sources hold, since not every index could be counted.")
        else:
            result.consequences += _estimate(stack, current)
            why = f" {tunnel}" if isinstance(tunnel, Unavailable) else ""
            result.cannot_tell(f"OpenSearch was not read, so the counts are those in the status.{why}")
    return result


def _differences(old: object, new: object, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}")
    elif old != new:
        yield path


async def _try_edit(kube: ViewerKube, proposed: Json, result: Plan) -> None:
    """Makes a dry run, since only the API server knows the rules about edits and the cluster's policies."""
    try:
        if result.is_new:
            await kube.dry_run(proposed)
        else:
            edit = [{"op": "replace", "path": "/spec", "value": proposed["spec"]}]
            await kube.patch(KIND, proposed["metadata"]["name"], edit, dry_run=True)
    except KubeError as error:
        if error.status == 404 or error.lacks_right:
            result.unchecked.append(f"The API server's rules, which take a dry run of the edit. {error}")
        elif error.status in (400, 403, 422):
            result.blocks.append(str(error))
        else:
            raise


async def _walk(stack: Stack, result: Plan) -> None:
    for name in steps_of(stack):
        if name == "Logins":
            continue  # It would need the administrator's key, and it has no consequence to tell of.
        seen = _with_existing_indexes(stack) if name == Documents.step else stack
        for finding in (await observe(STEPS[name], seen)).findings:
            match finding:
                case Blocked(message):
                    result.blocks.append(message)
                case Drift(consequence=str(consequence)) | Needs(consequence=str(consequence)):
                    if consequence not in result.consequences:
                        result.consequences.append(consequence)
                case Waiting(_, message, error=NotAsked()):
                    result.unchecked.append(f"{name}: {message}")
                case Waiting(subject, message, error=error) if subject == UNKNOWN or isinstance(
                    error, UnreadableKey
                ):
                    result.cannot_tell(f"{name}: {message}")
                case Waiting(_, message) if not result.is_new:
                    result.waits.append(f"{name}: {message}")


def _with_existing_indexes(stack: Stack) -> Stack:
    """Documents waits for a new index, which would hide what the same edit deletes from the others."""
    spec, known = stack.spec, stack.facts.get(Indexes)
    if not known or not known.serving or list(known.serving) == spec.index_names:
        return stack
    indexes = [index for index in spec.indexes if index.name in known.serving]
    sources = [source for source in spec.sources if spec.index_of(source) in known.serving]
    narrowed = spec.model_copy(update={"indexes": indexes, "sources": sources})
    config = stack.config.model_copy(update={"spec": narrowed})
    return replace(stack, client=Client(config, opensearch=stack.client.opensearch))


def _estimate(stack: Stack, current: Config) -> Iterator[str]:
    old, new, status = current.spec, stack.spec, stack.last_status
    if Embedder.of(old).id != Embedder.of(new).id:
        yield f"Up to {status.documents or 0:,} documents are re-embedded while the old index serves."
    elif shape_of(old) != shape_of(new):
        yield f"{status.documents or 0:,} documents are copied to a new index; none is re-embedded."
    kept = {(new.index_of(source), source.name) for source in new.sources}
    counts = {source.name: source.documents for source in status.sources or ()}
    for index, name in ((old.index_of(source), source.name) for source in old.sources):
        if index in new.index_names and (index, name) not in kept:
            yield f"{counts.get(name, 0):,} documents of source {name} are deleted."
