"""`hybridrag sync-source`, a hidden command that runs in a stack's Jobs."""

import asyncio
import os
import signal

import typer

from hybridrag.errors import HybridRagError

app = typer.Typer()


@app.command(hidden=True)
def sync_source() -> None:
    """Sync the source in HYBRIDRAG_SOURCE and leave a receipt. The operator runs this as a Job."""
    from hybridrag.spec import Source
    from hybridrag.sync.job import Job
    from hybridrag_cli.cluster.stores import own_client
    from hybridrag_cli.output.report import print_report

    async def run() -> None:
        source = Source.model_validate_json(os.environ["HYBRIDRAG_SOURCE"])
        async with own_client() as client:
            job = Job(client, source, os.environ["HYBRIDRAG_FINGERPRINT"])
            receipt = await job.run()
        print_report(job.report, limit=None)
        if receipt.error:
            raise HybridRagError(receipt.error)

    # Process 1 ignores a signal that it has no handler for, and the pod would wait out its grace period.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    asyncio.run(run())
