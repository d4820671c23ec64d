"""What a stack's loop keeps from one pass to the next."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar, cast

T = TypeVar("T")


@dataclass(frozen=True)
class Topic(Generic[T]):
    """Names a costly observation, and gives the type of its result."""

    name: str


@dataclass
class Memory:
    """What earlier passes and remedies have learnt. If it is lost, some work is done again."""

    llm_proof: str | None = None
    """Fingerprint of the LLM set-up that last answered."""
    key_secrets: set[str] = field(default_factory=set)
    """Secrets that the serving indexes' embedders need, whatever the spec names now."""
    _results: dict[str, tuple[object, object]] = field(default_factory=dict, init=False)

    def keep(self, topic: Topic[T], basis: object, result: T) -> None:
        """`basis` is everything that the result depends on."""
        self._results[topic.name] = basis, result

    def recall(self, topic: Topic[T], basis: object) -> T | None:
        """The result that was kept, unless its basis has changed."""
        if topic.name not in self._results:
            return None
        kept_basis, result = self._results[topic.name]
        return cast(T, result) if kept_basis == basis else None

    async def recall_or_read(self, topic: Topic[T], basis: object, read: Callable[[], Awaitable[T]]) -> T:
        if (result := self.recall(topic, basis)) is None:
            result = await read()
            self.keep(topic, basis, result)
        return result

    def forget_results(self) -> None:
        self._results.clear()
