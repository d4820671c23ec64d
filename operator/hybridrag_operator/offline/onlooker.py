"""What the steps are given for a plan: a viewer's rights, and no way to an address that the edit names."""

import httpx
from opensearchpy import AsyncOpenSearch

from hybridrag.errors import Unavailable
from hybridrag.opensearch.connection import connect, connect_to
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader
from hybridrag.values import Json
from hybridrag_operator.api.resource import GROUP, Names
from hybridrag_operator.kube.client import Kube, KubeError, Send


def opensearch_of(
    current: Config | None, secrets: SecretReader, tunnel: str | Unavailable | None
) -> AsyncOpenSearch:
    """The address, the proxy and the CAs are all the live stack's."""
    if current and current.spec.opensearch.external:
        return connect(current, secrets)
    if isinstance(tunnel, str):
        return connect_to(tunnel)

    def no_route() -> Json:
        raise Unavailable("OpenSearch was not read")

    return connect_to("http://nowhere.invalid", no_route)


class NotAsked(Unavailable):
    """A step wanted to call a model server."""


class NoModelServers(httpx.AsyncBaseTransport):
    """Refuses every request, since the edit may name any address."""

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        raise NotAsked(f"Whether {request.url.netloc.decode()} answers, since a plan calls no model server.")


class Onlooker(Kube):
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
