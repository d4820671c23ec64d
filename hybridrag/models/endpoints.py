"""Model servers that speak OpenAI's protocol, Ollama among them."""

import json
import re
import socket
import ssl
import time
from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from hybridrag.errors import ModelError
from hybridrag.models.addresses import address, is_azure, key_header, listing_headers
from hybridrag.models.own import OwnServer
from hybridrag.models.refusals import BAD_KEY, diagnose
from hybridrag.runtime.network import Http, pause_asked_by, root_cause
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import Embedding, Llm, Network
from hybridrag.values import Json

PROBE_TIMEOUT = 10
OLLAMA_PORT = 11434
NOT_OLLAMA_SECONDS = 300
"""A proxy in front of Ollama may answer 404 or 401 for a while, so that verdict is not kept for good."""
# Only what looks like a model's name is ever repeated from a server's reply.
MODEL_NAME = re.compile(r"[\w./:@-]{1,60}", re.ASCII)


def _bare(model: str) -> str:
    """Strips what servers add to a model's name: Gemini's `models/`, Ollama's tag and Anthropic's date."""
    return re.sub(r"^models/|(:latest|-\d{8})$", "", model.lower())


class Endpoint:
    """One model on one server. `field` is where the spec names them, for messages."""

    def __init__(self, model: Llm | Embedding, http: Http, network: Network, secrets: SecretReader) -> None:
        assert model.url
        self.url, self.model, self._key = model.url, model.model, model.api_key_secret
        self._is_llm = isinstance(model, Llm)
        self.parameters = model.parameters if isinstance(model, Llm) else None
        self.field = "spec.llm" if self._is_llm else "spec.embedding"
        self._http, self._network, self._secrets = http, network, secrets
        self._is_ollama: bool | None = None
        self._ask_again = 0.0
        self.accepted: dict[tuple[str, ...], int] = {}
        """The position of the choice that this server took, for each list that `first_accepted` has tried."""

    def __str__(self) -> str:
        if self.seems_ollama:
            return f"Ollama at {self.url}"
        return f"The {'LLM' if self._is_llm else 'embedding'} server at {self.url}"

    @property
    def seems_ollama(self) -> bool:
        """Whether the server is known to be Ollama, or has its port. This makes no request."""
        return bool(self._is_ollama) or urlsplit(self.url).port == OLLAMA_PORT

    @property
    def api_key(self) -> str | None:
        key = self._key and self._secrets(self._key).strip()
        if key and not re.fullmatch(r"[!-~]+", key):
            raise ModelError(f"The key in {self.field}.apiKeySecret is not one line of ASCII.", status=401)
        return key or None

    async def embed(self, texts: list[str], timeout: float) -> list[list[float]]:
        reply = await self._call("/embeddings", {"model": self.model, "input": texts}, timeout)
        try:
            # Gemini leaves out an index of 0.
            items = sorted(reply["data"], key=lambda item: item.get("index") or 0)
            return [item["embedding"] for item, _ in zip(items, texts, strict=True)]
        except (KeyError, TypeError, AttributeError, ValueError):
            raise self._not_openai() from None

    async def chat(self, request: Json, timeout: float) -> Json:
        return await self._call("/chat/completions", {"model": self.model} | request, timeout)

    async def models(self) -> list[str] | None:
        """Lists the server's models, or gives None if it does not tell."""
        try:
            listing = await self._call("/models", None, PROBE_TIMEOUT)
            # Azure lists the models that could be deployed, while requests name a deployment.
            if is_azure(self.url) or listing.get("has_more"):
                return None
            return [str(model["id"]).removesuffix(":latest") for model in listing.get("data") or ()]
        except (KeyError, TypeError):
            return None
        except ModelError as error:
            if error.status in (400, 403, 404, 405):
                return None
            raise

    def offered_in(self, models: list[str]) -> bool:
        return _bare(self.model) in map(_bare, models)

    async def problem(self) -> str | None:
        """Says why the model cannot be used, if the server's list of models shows it."""
        offered = await self.models()
        return None if offered is None or self.offered_in(offered) else self.lacks_model(None)

    async def is_ollama(self) -> bool:
        if not self._is_ollama and time.time() >= self._ask_again:
            try:
                self._is_ollama = "version" in await self._call("/../api/version", None, PROBE_TIMEOUT)
            except ModelError as error:
                if error.status is None:
                    raise
                is_first, self._is_ollama = self._is_ollama is None, False
                if error.transient:
                    # Only once, since some gateways answer 503 to every path that they do not route.
                    if is_first:
                        raise
                    return False
            self._ask_again = time.time() + NOT_OLLAMA_SECONDS
        return bool(self._is_ollama)

    async def identify(self) -> None:
        """Asks the server once whether it is Ollama, for `seems_ollama`. It ignores a failure."""
        if self._is_ollama is None:
            self._is_ollama = False
            with suppress(ModelError):
                await self.is_ollama()

    async def can_embed(self) -> bool:
        """Whether this is an embedding model. Ollama also embeds with a chat model, but uselessly."""
        if not await self.is_ollama():
            return True
        shown = await self._call("/../api/show", {"model": self.model}, PROBE_TIMEOUT)
        return "embedding" in shown.get("capabilities", ["embedding"])

    async def pull(self) -> AsyncIterator[float]:
        """Has Ollama pull the model; yields the share of the current layer that has arrived."""
        request = self._request("/../api/pull", {"model": self.model}, 300)
        try:
            async with self._client.stream(**request) as response:
                if not response.is_success:
                    raise self.refusal(response.status_code, pause_asked_by(response))
                async for line in response.aiter_lines():
                    update = json.loads(line)
                    # A failed pull still answers 200.
                    if "error" in update:
                        raise ModelError(
                            f'{self} could not pull "{self.model}". Check the name, and its route out.'
                        )
                    if update.get("total"):
                        yield update.get("completed", 0) / update["total"]
        except httpx.TransportError as error:
            raise self._unreachable(error) from error

    def lacks_model(self, models: list[str] | None) -> str:
        others = ", ".join([name for name in models or () if MODEL_NAME.fullmatch(name)][:5])
        cure = f"Check {self.field}.model and {self.field}.url."
        if self.seems_ollama:
            alternative = ", or set spec.llm.pull" if self._is_llm else ""
            cure = f"Run `ollama pull {self.model}`{alternative}."
        return f'{self} has no model "{self.model}"{f" (it has {others})" if others else ""}. {cure}'

    def refusal(
        self, status: int, retry_after: float | None = None, *, said: str = "", sent: Collection[str] = ()
    ) -> ModelError:
        """Makes the error for a refused request. `said` is the reply, and `sent` names the parameters."""
        if status == 400 and BAD_KEY.search(said):
            return ModelError(f"{self} refuses the key. Check {self.field}.apiKeySecret.", status=401)
        parameter, advice = diagnose(said, sent, self.field) if status in (400, 422) else (None, None)
        if status == 404:
            message = self.lacks_model(None)
        elif status in (401, 403):
            message = f"{self} answered {status}. Check {self.field}.apiKeySecret."
        else:
            message = f'{self} answered {status} for "{self.model}". {advice or "Its log has the reason."}'
        return ModelError(message, status=status, retry_after=retry_after, parameter=parameter)

    @property
    def _client(self) -> httpx.AsyncClient:
        return self._http.to(self.url, self._network, self._secrets)

    def _request(self, path: str, body: Json | None, timeout: float) -> Json:
        headers = key_header(self.url, key) if (key := self.api_key) else {}
        if path == "/models":
            headers |= listing_headers(self.url, self.model)
        return {
            "method": "GET" if body is None else "POST",
            "url": address(self.url, path),
            "json": body,
            "headers": headers,
            "timeout": timeout,
        }

    async def _call(self, path: str, body: Json | None, timeout: float) -> Json:
        try:
            response = await self._client.request(**self._request(path, body, timeout))
            if not response.is_success:
                wait = pause_asked_by(response)
                raise self.refusal(response.status_code, wait, said=response.text, sent=body or ())
            reply: Any = response.json()
        except httpx.TransportError as error:
            raise self._unreachable(error) from error
        except ValueError:
            raise self._not_openai() from None
        if path == "/models" and isinstance(reply, list):  # As Together AI gives it.
            return {"data": reply}
        if not isinstance(reply, dict):
            raise self._not_openai()
        return reply

    def _not_openai(self) -> ModelError:
        return ModelError(f"{self} does not answer in OpenAI's format. Check {self.field}.url.", status=406)

    def _unreachable(self, error: httpx.TransportError) -> ModelError:
        if isinstance(error, httpx.TimeoutException):
            return ModelError(f"{self} did not answer in time. Check that it is running.", timed_out=True)
        cause, host = root_cause(error), urlsplit(self.url).hostname
        if isinstance(cause, ssl.SSLCertVerificationError):
            return ModelError(f"{self} has a certificate that is not trusted. Set spec.network.caBundle.")
        if self._http.sockets:  # A local stack has no pods.
            return ModelError(f"{self} cannot be reached. Start it, or correct {self.field}.url.")
        if isinstance(cause, socket.gaierror):
            where = " on Linux and on some Colima set-ups" if host == "host.docker.internal" else ""
            return ModelError(
                f"{self} cannot be reached: {host} does not resolve{where}. "
                f"Set {self.field}.url to an address that pods can reach."
            )
        return ModelError(
            f"{self} cannot be reached. Start it, listening on an address that pods can reach "
            f"(for Ollama, OLLAMA_HOST=0.0.0.0), or correct {self.field}.url."
        )


class ModelServers:
    """Hands out one Endpoint for each model, so that what it has learnt about its server is kept."""

    def __init__(self, http: Http, network: Network, secrets: SecretReader, own_url: str) -> None:
        self._http, self._network, self._secrets = http, network, secrets
        self.own = OwnServer(own_url, http, network, secrets)
        self._endpoints: dict[str, Endpoint] = {}

    def endpoint(self, model: Llm | Embedding) -> Endpoint:
        key = model.model_dump_json()
        if key not in self._endpoints:
            self._endpoints[key] = Endpoint(model, self._http, self._network, self._secrets)
        return self._endpoints[key]
