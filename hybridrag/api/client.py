"""A stack as its users see it: named indexes and an LLM."""

from collections.abc import Mapping
from copy import copy
from typing import Self

from opensearchpy import AsyncOpenSearch

from hybridrag.api.collection import Collection
from hybridrag.api.index_client import IndexClient
from hybridrag.engines.registry import ENGINES
from hybridrag.errors import InvalidInput
from hybridrag.filters import Scope
from hybridrag.insights.recorder import Recorder
from hybridrag.models.chat import Message, first_accepted, format_choices, reply_text
from hybridrag.models.endpoints import Endpoint, ModelServers
from hybridrag.opensearch.connection import connect
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import Http
from hybridrag.runtime.secrets import SecretReader, mounted
from hybridrag.spec import Embedding, Llm, seconds
from hybridrag.state.index import StateIndex
from hybridrag.values import Json


class Client:
    """The connections to one stack's OpenSearch and models. Use it with `async with`, or close it."""

    def __init__(
        self,
        config: Config,
        secrets: SecretReader = mounted,
        *,
        opensearch: AsyncOpenSearch | None = None,
        http: Http | None = None,
        login: str | None = None,
    ) -> None:
        """`login` names the OpenSearch login to use, for a program that runs outside the stack's pods."""
        self.config, self.spec, self.secrets = config, config.spec, secrets
        self.opensearch = opensearch or connect(config, secrets, login)
        socket = config.socket("models")
        self.http = http or Http(sockets={config.models_url: socket} if socket else None)
        self.servers = ModelServers(self.http, self.spec.network, secrets, config.models_url)
        # During a change of engine, the index that serves still belongs to the other one.
        self.engines = {
            name: engine(config, self.opensearch, self.servers) for name, engine in ENGINES.items()
        }
        self.state = StateIndex(self.opensearch, config.prefix)
        self.recorder = Recorder(config, self.opensearch)
        self._indexes = {name: self.open(config.alias(name)) for name in self.spec.index_names}

    @classmethod
    def from_env(cls, *, login: str | None = None) -> Self:
        """Connects to the stack that HYBRIDRAG_STACK describes, as the stack's own pods do."""
        return cls(Config.from_env(), login=login)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self.recorder.finish()
        await self.opensearch.close()
        await self.http.close()

    def collection(self, index: str | None = None) -> Collection:
        """Gives one of the stack's declared indexes, or the first."""
        return Collection(self.index(index))

    def index(self, name: str | None = None) -> IndexClient:
        """The same index as `collection`, with its internal methods too."""
        return self._indexes[self.index_name(name)]

    def index_name(self, index: str | None = None) -> str:
        names = self.spec.index_names
        if index and index not in names:
            raise InvalidInput(f"This stack has no index {index[:100]!r}. It has: {', '.join(names)}.")
        return index or names[0]

    def within(self, scopes: Mapping[str, Scope | None]) -> Self:
        """Gives a client that sees only these indexes, each within its scope. It shares the connections."""
        view, own = copy(self), self._indexes
        indexes = [index for index in self.spec.indexes if index.name in scopes]
        view.spec = self.spec.model_copy(update={"indexes": indexes})
        view._indexes = {name: own[name].within(to) if to else own[name] for name, to in scopes.items()}
        return view

    def open(self, name: str, *, is_alias: bool = True) -> IndexClient:
        """Gives an alias or an index by its name in OpenSearch."""
        concurrency = self.engines[self.spec.inference].concurrency
        return IndexClient(self.opensearch, name, self.engines, concurrency=concurrency, is_alias=is_alias)

    def endpoint(self, model: Llm | Embedding) -> Endpoint:
        return self.servers.endpoint(model)

    @property
    def llm(self) -> Llm:
        if not self.spec.llm:
            raise InvalidInput("This stack has no LLM, so it only searches. Set spec.llm to get answers.")
        return self.spec.llm

    async def generate(
        self, messages: list[Message], *, schema: Json | None = None, timeout: float | None = None
    ) -> str:
        """Asks the LLM for one reply, in JSON if there is a schema. Raises ModelError."""
        limit = seconds(self.llm.timeout)
        wait = min(timeout or limit, limit)
        engine, endpoint = self.engines[self.spec.inference], self.endpoint(self.llm)
        _, completion = await first_accepted(
            endpoint,
            format_choices(schema) if schema else [{}],
            lambda form: engine.complete(endpoint, {"messages": messages} | form, wait),
        )
        return reply_text(completion)
