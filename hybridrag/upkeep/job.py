"""A task as its Job runs it: its progress is saved as it goes, and so is the cause of a failure."""

from collections.abc import Awaitable, Callable

from hybridrag.api.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.failures import cause_of_failure
from hybridrag.sync.reporting import with_reports
from hybridrag.upkeep.copy import adopt, copy
from hybridrag.upkeep.mend import mend
from hybridrag.upkeep.task import Kind, Progress, Task
from hybridrag.upkeep.work import Work

PROGRESS_SECONDS = 5
TASKS: dict[Kind, Callable[[Work], Awaitable[None]]] = {"mend": mend, "copy": copy, "adopt": adopt}


async def run(client: Client, task: Task, attempt: str) -> Progress:
    """Raises only when OpenSearch cannot take the account of a failure."""
    work = Work(client, task, attempt)
    try:
        await with_reports(TASKS[task.kind](work), work.report, PROGRESS_SECONDS)
    except Exception as error:
        await work.report(error=cause_of_failure(error), refused=isinstance(error, InvalidInput))
    return work.progress
