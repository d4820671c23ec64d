"""The client of the stack's own model server."""

import asyncio
import random
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from hybridrag.errors import ModelError
from hybridrag.models.card import Card
from hybridrag.runtime.network import Http
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import Network
from hybridrag.spec.models import Archive

PROBE_TIMEOUT = 10
SHORTEST_PAUSE, LONGEST_PAUSE = 0.01, 1
Reply = TypeVar("Reply", bound=BaseModel)


class Served(BaseModel):
    """A model as the server describes it."""

    card: Card
    sha256: str
    """The digest of its archive."""


class _Embedded(BaseModel):
    embedding: list[float]


class _Embeddings(BaseModel):
    data: list[_Embedded]


class _Cause(BaseModel):
    message: str


class _Refusal(BaseModel):
    error: _Cause


class OwnServer:
    """All pods of the server, behind one address. Every call raises ModelError if it fails."""

    def __init__(self, url: str, http: Http, network: Network, secrets: SecretReader) -> None:
        self.url, self._http, self._network, self._secrets = url, http, network, secrets

    def __str__(self) -> str:
        return f"The stack's model server at {self.url}"

    async def describe(self, model: str) -> Served:
        return self._read(await self._send("GET", "/v1/model", PROBE_TIMEOUT, params={"name": model}), Served)

    def archive_of(self, served: Served) -> Archive:
        """Where ML Commons can fetch the very archive that this server runs."""
        url, card = f"{self.url}/archives/{served.sha256}.zip", served.card
        return Archive(url=url, sha256=served.sha256, model_type=card.model_type, pooling=card.pooling)

    async def embed(
        self, model: str, texts: list[str], timeout: float, *, background: bool = False
    ) -> list[list[float]]:
        """With `background`, the texts give way to queries, and wait for a pod that has room for them."""
        body = {"model": model, "input": texts, "background": background}
        # A Service chooses a pod for each connection, and not for each request.
        headers = {"Connection": "close"} if background else {}
        now = asyncio.get_running_loop().time
        deadline, pause = now() + timeout, SHORTEST_PAUSE
        while True:
            response = await self._send("POST", "/v1/embeddings", timeout, json=body, headers=headers)
            if response.status_code != 429 or not background or now() > deadline:
                return [item.embedding for item in self._read(response, _Embeddings).data]
            await asyncio.sleep(random.uniform(0, pause))
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _send(self, method: str, path: str, timeout: float, **options: Any) -> httpx.Response:
        client = self._http.to(self.url, self._network, self._secrets)
        try:
            return await client.request(method, self.url + path, timeout=timeout, **options)
        except httpx.TimeoutException as error:
            raise ModelError(f"{self} did not answer in time.", timed_out=True) from error
        except httpx.TransportError as error:
            raise ModelError(f"{self} cannot be reached. The step ModelServer says if it runs.") from error

    def _read(self, response: httpx.Response, kind: type[Reply]) -> Reply:
        try:
            if response.is_success:
                return kind.model_validate_json(response.content)
            cause = _Refusal.model_validate_json(response.content).error.message
        except ValidationError:
            cause = "Its log has the reason."
        # While its pods are replaced, one may lack a model that the next has.
        status = None if response.status_code == 404 else response.status_code
        raise ModelError(f"{self} answered {response.status_code}. {cause}", status=status)
