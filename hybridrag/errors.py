"""Errors whose messages are written for users, and are safe to show them."""


class HybridRagError(Exception):
    """An error whose message says what happened, to what, and what to do."""


class InvalidInput(HybridRagError):
    """The caller must change the request."""


class Unavailable(HybridRagError):
    """Something the stack depends on is not working now. The same request may work later."""

    status: int | None = None
    """The HTTP status, if a server answered."""


class ModelError(Unavailable):
    """A call to an embedding or language model failed."""

    def __init__(
        self,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        timed_out: bool = False,
        parameter: str | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.timed_out = timed_out
        self.parameter = parameter
        """The parameter of the request that the server refused."""

    @property
    def transient(self) -> bool:
        """Whether a retry may work. A model server also answers 500 while its model is still loading."""
        return self.status is None or self.status in (408, 429) or self.status >= 500


class ConnectorError(ModelError):
    """The call failed inside OpenSearch, before the LLM could answer."""


class TaskFailed(Unavailable):
    """An ML Commons task failed. The message is the task's own error."""
