"""What the operator asks of a Job, and what the Job tells it in return."""

from abc import abstractmethod
from typing import Literal

from hybridrag.api.client import Client
from hybridrag.index.history import Checkpoint
from hybridrag.spec import Model
from hybridrag.sync.receipts import state_alias
from hybridrag.values import Json

TASK_VARIABLE = "HYBRIDRAG_TASK"
Kind = Literal["mend", "embed", "copy", "adopt"]


class Progress(Model):
    """How far a Job is. It is kept in the state index."""

    attempt: str
    """Names the Job that wrote it."""
    advanced: float = 0
    """When it last got something done."""
    done: int = 0
    total: int | None = None
    time_left: str | None = None
    checkpoint: Checkpoint | None = None
    """Everything written up to here has been dealt with."""
    error: str | None = None
    refused: bool = False
    """Whether the error is a document's fault, so that another attempt would end the same way."""
    account: Json | None = None
    """What a task of another package has to tell."""


class Errand(Model):
    """Anything that a Job is asked to do, and reports its progress on."""

    @property
    @abstractmethod
    def _key(self) -> str: ...

    async def progress(self, client: Client) -> Progress | None:
        async for _, record in client.open(state_alias(client)).records([self._key], ["progress"]):
            return Progress.model_validate(record["progress"], extra="ignore")
        return None

    async def save(self, client: Client, progress: Progress) -> None:
        body = {"kind": "progress", "progress": progress.dump()}
        await client.opensearch.index(index=state_alias(client), id=self._key, body=body, require_alias=True)

    async def forget(self, client: Client) -> None:
        # A delete by id would create a missing index.
        await client.opensearch.bulk(
            index=state_alias(client), body=[{"delete": {"_id": self._key}}], require_alias=True
        )


class Task(Errand):
    """Work on the records of one declared index."""

    kind: Kind
    index: str
    """Its name in the spec."""
    reads: str
    writes: str
    """Names in OpenSearch, of indexes and never of aliases."""
    since: Checkpoint = {}

    @property
    def _key(self) -> str:
        return f"progress/{self.index}/{self.kind}"
