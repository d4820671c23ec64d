"""`hybridrag sync-source`, a hidden command that runs in a stack's Jobs."""

import os

import typer

from hybridrag.errors import HybridRagError

app = typer.Typer()


@app.command(hidden=True)
def sync_source() -> None:
    """Sync the source in HYBRIDRAG_SOURCE and leave a receipt. The operator runs this as a Job."""
    from hybridrag.api.client import Client
    from hybridrag.spec import Source
    from hybridrag.sync.job import Job
    from hybridrag_cli.cluster.job import run_as_job
    from hybridrag_cli.output import print_report

    async def work(client: Client, request: str) -> None:
        job = Job(client, Source.model_validate_json(os.environ["HYBRIDRAG_SOURCE"]), request)
        receipt = await job.run()
        print_report(job.report, limit=None)
        if receipt.error:
            raise HybridRagError(receipt.error)

    run_as_job(work)
