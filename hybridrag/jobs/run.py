"""The entry point of every Job."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from hybridrag.api.client import Client
from hybridrag.jobs.backup import back_up, list_backups
from hybridrag.jobs.copy import adopt, copy
from hybridrag.jobs.embed import embed, mend
from hybridrag.jobs.job import Job
from hybridrag.jobs.restore import restore
from hybridrag.jobs.sync import sync
from hybridrag.jobs.task import Task
from hybridrag.state.progress import Progress

WORK: dict[str, Callable[[Job, Any], Awaitable[None]]] = {
    "sync": sync,
    "embed": embed,
    "mend": mend,
    "copy": copy,
    "adopt": adopt,
    "backup": back_up,
    "restore": restore,
    "list": list_backups,
}
"""What carries out each kind of task."""


async def run(client: Client, task: Task, attempt: str = "", folder: Path = Path()) -> Progress:
    return await Job(client, task, attempt, folder).run(WORK[task.kind])
