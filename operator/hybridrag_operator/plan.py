"""What an edit would do, from the steps' own observations. No remedy is started.

The proposed spec is not trusted: no address that it names is ever called.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import httpx
from opensearchpy import AsyncOpenSearch

from hybridrag.client import Client
from hybridrag.config import Config, Vault
from hybridrag.errors import Unavailable
from hybridrag.layout import Embedder
from hybridrag.network import Http
from hybridrag.opensearch import Json, connect, connect_to
from hybridrag.spec import KeyReference
from hybridrag_operator.findings import Blocked, Drift, Needs, Waiting
from hybridrag_operator.kube import Kube, KubeError, Send
from hybridrag_operator.loop import config_of
from hybridrag_operator.resource import GROUP, KIND, Names
from hybridrag_operator.runner import UNKNOWN, observe
from hybridrag_operator.stack import Installation, Memory, Stack
from hybridrag_operator.status import status_of
from hybridrag_operator.steps import steps_for
from hybridrag_operator.vault import KubeVault, references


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
    kube = _Onlooker(send, config)
    await _try_edit(kube, proposed, result)
    if result.blocks:
        return result
    if config.spec.suspend:
        result.waits.append("spec.suspend is set, so nothing happens until it is removed.")

    vault, models = _PartialVault(kube), _NoModelServers()
    await vault.load([*references(config.spec), *(references(current.spec) if current else ())])
    opensearch = _opensearch(current or None, vault, tunnel)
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


async def _try_edit(kube: "_Onlooker", proposed: Json, result: Plan) -> None:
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
                case Waiting(subject, message) if subject == UNKNOWN or _NoModelServers.SAID in message:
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


def _opensearch(current: Config | None, vault: Vault, tunnel: str | Unavailable | None) -> AsyncOpenSearch:
    """The address, the proxy and the CAs are all the live stack's."""
    if current and current.spec.opensearch.external:
        return connect(current, vault)
    if isinstance(tunnel, str):
        return connect_to(tunnel)

    def no_route() -> Json:
        raise Unavailable("OpenSearch was not read")

    return connect_to("http://nowhere.invalid", no_route)


class _NoModelServers(httpx.AsyncBaseTransport):
    SAID = "a plan calls no model server"

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        raise Unavailable(f"Whether {request.url.netloc.decode()} answers, since {self.SAID}.")


class _Onlooker(Kube):
    """Gets by with the right to view, which covers neither Secrets nor dry runs."""

    def __init__(self, send: Send, config: Config) -> None:
        super().__init__(send, config.namespace)
        self._config = config

    async def apply(self, body: Json, *, dry_run: bool = False) -> Json:
        """The steps ask this only to find hand edits, which are no consequence of the proposed one."""
        return await self.get(body["kind"], body["metadata"]["name"]) or body

    async def dry_run(self, body: Json) -> None:
        await super().apply(body, dry_run=True)

    async def get(self, kind: str, name: str, *, watched: bool = True) -> Json | None:
        try:
            return await super().get(kind, name, watched=watched)
        except KubeError as error:
            if (error.status, kind, name) != (403, "Secret", self._config.tokens.name):
                raise
        # Of the token, only its identity bears on the pods, and they record it.
        uid = (await self._mcp_pod()).get("metadata", {}).get("annotations", {}).get(f"{GROUP}/token", "")
        return {"metadata": {"uid": uid}, "data": {self._config.tokens.key: "dW5yZWFk"}}

    async def operator_image(self) -> str:
        pod = await self._mcp_pod()
        return str(pod["spec"]["containers"][0]["image"]) if pod else ""

    async def _mcp_pod(self) -> Json:
        deployment = await self.get("Deployment", Names(self._config.name).of("mcp"))
        return dict(deployment["spec"]["template"]) if deployment else {}


class _PartialVault(KubeVault):
    """A Secret that may not be read fails only the observations that need it."""

    def __init__(self, kube: Kube) -> None:
        super().__init__(kube)
        self._refusals: dict[tuple[str, str], KubeError] = {}

    async def load(self, wanted: Iterable[KeyReference]) -> None:
        for reference in wanted:
            try:
                await super().load([reference])
            except KubeError as error:
                self._refusals[reference.kind, reference.name] = error

    def __call__(self, reference: KeyReference) -> str:
        if refusal := self._refusals.get((reference.kind, reference.name)):
            raise refusal
        return super().__call__(reference)
