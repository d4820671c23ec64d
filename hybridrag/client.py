"""A stack as its users see it: named indexes and an LLM."""

from typing import Self

from opensearchpy import AsyncOpenSearch

from hybridrag.chat import Message, reply_text
from hybridrag.collection import Collection
from hybridrag.config import Config, Vault, mounted
from hybridrag.endpoints import Endpoint
from hybridrag.engines import Engine
from hybridrag.engines.direct import Direct
from hybridrag.engines.pipelines import Pipelines
from hybridrag.errors import InvalidInput
from hybridrag.network import Http
from hybridrag.opensearch import Json, connect
from hybridrag.spec import Embedding, Llm, seconds


class Client:
    def __init__(
        self,
        config: Config,
        vault: Vault = mounted,
        *,
        opensearch: AsyncOpenSearch | None = None,
        http: Http | None = None,
    ) -> None:
        self.config, self.spec, self.vault = config, config.spec, vault
        self.opensearch = opensearch or connect(config, vault)
        self.http = http or Http()
        self.engines: dict[str, Engine] = {"Pipelines": Pipelines(self), "Direct": Direct(self)}
        self._collections = {name: Collection(self, config.alias(name)) for name in self.spec.index_names}
        self._endpoints: dict[str, Endpoint] = {}

    @classmethod
    def from_env(cls) -> Self:
        return cls(Config.from_env())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.opensearch.close()
        await self.http.close()

    def collection(self, index: str | None = None) -> Collection:
        """One of the stack's declared indexes; the first by default."""
        names = self.spec.index_names
        if index and index not in names:
            raise InvalidInput(f"This stack has no index {index[:100]!r}. It has: {', '.join(names)}.")
        return self._collections[index or names[0]]

    def endpoint(self, model: Llm | Embedding) -> Endpoint:
        key = model.model_dump_json()
        if key not in self._endpoints:
            self._endpoints[key] = Endpoint(model, self.http, self.spec.network, self.vault)
        return self._endpoints[key]

    @property
    def llm(self) -> Llm:
        if not self.spec.llm:
            raise InvalidInput("This stack has no LLM, so it only searches. Set spec.llm to get answers.")
        return self.spec.llm

    async def generate(
        self, messages: list[Message], *, schema: Json | None = None, timeout: float | None = None
    ) -> str:
        """One reply of the LLM's, in JSON if given a schema. Raises ModelError."""
        request: Json = {"messages": messages}
        if schema:
            shape = {"name": "reply", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": shape}
        limit = seconds(self.llm.timeout)
        return reply_text(
            await self.engines[self.spec.inference].complete(request, min(timeout or limit, limit))
        )
