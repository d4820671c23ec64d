"""How long a run of writes keeps trying."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import TypeVar

from opensearchpy import TransportError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_random_exponential

from hybridrag.errors import ModelError, Unavailable
from hybridrag.failures import Failure, classify, message_for
from hybridrag.index.reader import IndexReader
from hybridrag.opensearch.replies import failure_of, http_status
from hybridrag.runtime.heartbeat import beat

T = TypeVar("T")


def _is_hopeless(error: BaseException | None) -> bool:
    """Whether only a person can help, as with a wrong key. The operator mends OpenSearch's other faults."""
    if isinstance(error, TransportError):
        return http_status(error) in (401, 403) and "cluster_block" not in json.dumps(failure_of(error))
    return isinstance(error, ModelError) and classify(error) is Failure.PERMANENT


class Retries:
    """Retries the writes of one `Writer`. It gives up after `patience` seconds with no progress."""

    def __init__(self, index: IndexReader, patience: float) -> None:
        self.index, self.patience = index, patience
        self._last_progress = 0.0
        self._pause: tuple[float, ModelError] | None = None
        """The time until which the model server has asked for a pause, and the error that asked."""

    def note_progress(self) -> None:
        self._last_progress = _now()
        beat()

    def note_refusal(self, error: ModelError) -> None:
        if error.retry_after:
            self._pause = _now() + error.retry_after, error

    async def wait_as_asked(self) -> None:
        """Waits out the model server's last `Retry-After`, whichever batch it answered."""
        if self._pause:
            until, refusal = self._pause
            if (seconds := until - _now()) > self.patience:
                raise ModelError(f"{refusal} It asks for a pause of {seconds:.0f} s.", status=refusal.status)
            await asyncio.sleep(seconds)

    async def persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeats `attempt` until it works, or until the writer has made no progress for too long."""
        started = _now()

        def is_over(state: RetryCallState) -> bool:
            # The second attempt reads the index's description again, which may name another model or key.
            if state.attempt_number > 1 and state.outcome and _is_hopeless(state.outcome.exception()):
                return True
            next_attempt = max(_now(), self._pause[0] if self._pause else 0)
            return next_attempt - max(started, self._last_progress) >= self.patience

        retrying = AsyncRetrying(
            retry=retry_if_exception_type((Unavailable, TransportError)),
            wait=wait_random_exponential(multiplier=0.2, max=5),
            stop=is_over,
            reraise=True,
        )
        try:
            async for trial in retrying:
                with trial:
                    await self.index.meta(fresh=trial.retry_state.attempt_number > 1)
                    outcome = await attempt()
        except TransportError as error:
            raise Unavailable(message_for(error)) from error
        return outcome


def _now() -> float:
    return asyncio.get_running_loop().time()
