"""A task on backups, as its Job runs it."""

from pathlib import Path

from hybridrag.api.client import Client
from hybridrag.backup.archive import Archive
from hybridrag.backup.making import back_up
from hybridrag.backup.restoring import Restore
from hybridrag.backup.task import MOUNT, Account, BackupTask
from hybridrag.sync.receipts import spec_part
from hybridrag.upkeep.task import Progress
from hybridrag.upkeep.work import Reporter

MOST_LISTED = 1000


async def run(client: Client, task: BackupTask, attempt: str, mount: Path = MOUNT) -> Progress:
    """Raises only when OpenSearch cannot take the account of a failure."""
    reporter, earlier = Reporter(client, task, attempt), await task.progress(client)
    so_far = Account()
    if earlier and earlier.account and spec_part(earlier.attempt) == spec_part(attempt):
        so_far = Account(restored=Account.model_validate(earlier.account).restored)
    await reporter.report(account=so_far.dump())
    return await reporter.attend(_work(reporter, task, mount, so_far))


async def _work(reporter: Reporter, task: BackupTask, mount: Path, so_far: Account) -> None:
    archive, account = Archive(reporter.client, task, mount), Account()
    if task.action == "backup":
        account = await back_up(reporter, task, archive)
    elif task.action == "restore":
        account = await Restore(reporter, task, archive, so_far).run()
    backups, damaged = await archive.manifests()
    ending = {
        "is_done": True,
        "backups": [backup.listed for backup in backups[:MOST_LISTED]],
        "damaged": list(damaged.values()) if task.action == "list" else account.damaged,
    }
    await reporter.report(account=account.model_copy(update=ending).dump())
