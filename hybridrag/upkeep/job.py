"""A task as its Job runs it: its progress is saved as it goes, and so is the cause of a failure."""

from collections.abc import Awaitable, Callable

from hybridrag.api.client import Client
from hybridrag.upkeep.copy import adopt, copy
from hybridrag.upkeep.mend import embed, mend
from hybridrag.upkeep.task import Kind, Progress, Task
from hybridrag.upkeep.work import Work

TASKS: dict[Kind, Callable[[Work], Awaitable[None]]] = {
    "mend": mend,
    "embed": embed,
    "copy": copy,
    "adopt": adopt,
}


async def run(client: Client, task: Task, attempt: str) -> Progress:
    """Raises only when OpenSearch cannot take the account of a failure."""
    work = Work(client, task, attempt)
    return await work.attend(TASKS[task.kind](work))
