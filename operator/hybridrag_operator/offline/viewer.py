"""What the steps are given for a plan: a viewer's rights, and no way to an address that the edit names."""

from urllib.parse import urlsplit

import httpx
from opensearchpy import AsyncOpenSearch

from hybridrag.errors import Unavailable
from hybridrag.opensearch.connection import connect, connect_to
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader
from hybridrag.values import Json
from hybridrag_operator.api.resource import STACK_LABEL, TOKEN_ANNOTATION, Names
from hybridrag_operator.manifests.mcp import token_annotation
from hybridrag_operator.workloads.kubernetes.client import Kube, KubeError, Send
from hybridrag_operator.workloads.secrets import OPERATOR


def opensearch_of(
    current: Config | None, secrets: SecretReader, tunnel: str | Unavailable | None
) -> AsyncOpenSearch:
    """The address, the proxy and the CAs are all the live stack's."""
    if current and current.spec.opensearch.external:
        return connect(current, secrets)
    if current and isinstance(tunnel, str):
        return connect(current, secrets, OPERATOR, through=urlsplit(tunnel).netloc)

    def no_route() -> Json:
        raise Unavailable("OpenSearch was not read")

    return connect_to("http://nowhere.invalid", no_route)


class NotAsked(Unavailable):
    """A step wanted to call a model server."""


class NoModelServers(httpx.AsyncBaseTransport):
    """Refuses every request, since the edit may name any address."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        raise NotAsked(f"Whether {request.url.netloc.decode()} answers, since a plan calls no model server.")


class ViewerKube(Kube):
    """A Kube that gets by with the right to view, which covers neither Secrets nor dry runs."""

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
            is_token = name == self._config.tokens.name or name.startswith(f"{self._config.name}-mcp-")
            if (error.status, kind) != (403, "Secret") or not is_token:
                raise
        # Of a token, only its identity bears on the pods, and they record it.
        own = name == self._config.tokens.name
        recorded = (await self._mcp_pod()).get("metadata", {}).get("annotations", {})
        uid = recorded.get(TOKEN_ANNOTATION if own else token_annotation(self._config, name), "")
        metadata = {"uid": uid, "labels": {STACK_LABEL: self._config.name}}
        return {"metadata": metadata, "data": dict.fromkeys(("token", self._config.tokens.key), "dW5yZWFk")}

    async def operator_image(self) -> str:
        pod = await self._mcp_pod()
        return str(pod["spec"]["containers"][0]["image"]) if pod else ""

    async def _mcp_pod(self) -> Json:
        deployment = await self.get("Deployment", Names(self._config.name).of("mcp"))
        return dict(deployment["spec"]["template"]) if deployment else {}
