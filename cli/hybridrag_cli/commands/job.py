"""`hybridrag job`, a hidden command that runs in each of a stack's Jobs."""

import os
import signal
from pathlib import Path

from hybridrag.errors import HybridRagError


async def job(attempt: str, folder: Path) -> None:
    """Carry out the task in HYBRIDRAG_TASK. FOLDER is where its volume is mounted, if it has one."""
    from hybridrag.jobs.run import run
    from hybridrag.jobs.task import TASK_VARIABLE, parse_task
    from hybridrag_cli.cluster.stores import own_client

    # Process 1 ignores a signal that it has no handler for, and the pod would wait out its grace period.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    async with own_client() as client:
        progress = await run(client, parse_task(os.environ[TASK_VARIABLE]), attempt, folder)
    if progress.error:
        raise HybridRagError(progress.error)
