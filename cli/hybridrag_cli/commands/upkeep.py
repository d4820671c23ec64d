"""`hybridrag upkeep`, a hidden command that runs in a stack's Jobs."""

import os

import typer

from hybridrag.errors import HybridRagError

app = typer.Typer()


@app.command(hidden=True)
def upkeep() -> None:
    """Copy, mend, back up or restore stored documents. The operator runs this as a Job."""
    from hybridrag.api.client import Client
    from hybridrag.backup import job as backups
    from hybridrag.backup.task import BACKUP_VARIABLE, BackupTask
    from hybridrag.upkeep import job
    from hybridrag.upkeep.task import TASK_VARIABLE, Task
    from hybridrag_cli.cluster.job import run_as_job

    async def work(client: Client, attempt: str) -> None:
        if task := os.environ.get(BACKUP_VARIABLE):
            progress = await backups.run(client, BackupTask.model_validate_json(task), attempt)
        else:
            progress = await job.run(client, Task.model_validate_json(os.environ[TASK_VARIABLE]), attempt)
        if progress.error:
            raise HybridRagError(progress.error)

    run_as_job(work)
