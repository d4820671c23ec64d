"""The task that syncs a declared source: fetch it, sync it, and leave a receipt whatever happens."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.failures import cause_of_failure
from hybridrag.index.counts import checksum
from hybridrag.jobs.job import Job
from hybridrag.jobs.task import SourceTask
from hybridrag.readers.model import FieldNames
from hybridrag.readers.walk import Patterns
from hybridrag.runtime.heartbeat import beat
from hybridrag.sources.base import FetchContext, Fetched
from hybridrag.sources.registry import kind_of
from hybridrag.state.ledger import WHOLE_SOURCE, Note, SourceRecords, digest
from hybridrag.state.receipts import SKIPPED_IN_RECEIPT, Receipt, SkippedItem, Success, receipts
from hybridrag.sync.deletions import SIZEABLE, MassDelete, delete_excluded
from hybridrag.sync.outbox import SyncReport
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.run import Sync
from hybridrag.sync.store import Store
from hybridrag.values import counted, fingerprint


async def sync(job: Job, task: SourceTask) -> None:
    client, report, error = job.client, SyncReport(task.source.name), None
    receipt = (await last_receipt(client, task)).changed(
        request=task.request, started=time.time(), finished=None, trouble=None, written=0, deleted=0
    )
    await receipt.save(client.state)
    try:
        with TemporaryDirectory() as scratch:
            shortfall = await _SourceSync(job, task, report, Path(scratch)).run(receipt.documents)
    except MassDelete as held_back:
        error = f"{held_back} If that is meant, set allowMassDelete on the source."
    except Exception as failure:
        error = cause_of_failure(failure)
    else:
        success = Success(time=time.time(), request=task.request, revision=report.revision)
        receipt = receipt.changed(success=success, shortfall=shortfall)

    report.print(most_skipped=None)
    skipped = [
        SkippedItem(path=one.path[:300], reason=one.cause[:400]) for one in report.problems + report.skipped
    ]
    # A sync that failed before it read anything does not replace the last one's list.
    if skipped or not error:
        receipt = receipt.changed(skipped=skipped[:SKIPPED_IN_RECEIPT], skipped_count=len(skipped))
    receipt = receipt.changed(written=report.written, deleted=report.deleted)
    await (await ended(client, task, receipt, error)).save(client.state, skipped)
    if error:
        raise Unavailable(error)


async def last_receipt(client: Client, task: SourceTask) -> Receipt:
    """The source's receipt as far as it holds for this task, or a blank one."""
    blank = Receipt(index=task.index, source=task.source.name, request="", started=time.time())
    return (await receipts(client.state)).get((task.index, task.source.name), blank).under(task.fingerprint)


async def ended(client: Client, task: SourceTask, receipt: Receipt, error: str | None) -> Receipt:
    """Completes the receipt of a sync that has ended. The operator does this for a Job that could not.

    Even after a failure, what the spec excludes is deleted, so that a takedown need not wait for the source.
    """
    index, name = client.index(task.index), task.source.name
    if error:
        with suppress(HybridRagError, TransportError):
            receipt = receipt.changed(deleted=receipt.deleted + await delete_excluded(index, task.source))
    receipt = receipt.changed(
        request=task.request, finished=time.time(), error=error, trouble=None, checksum=None
    )
    with suppress(HybridRagError, TransportError):
        await index.refresh()
        receipt = receipt.changed(documents=await index.count(source=name, origin="spec"))
        receipt = receipt.changed(checksum=await checksum(index, name))
    return receipt


class _SourceSync:
    """Fetches one source and syncs its files, unless its revision shows that nothing has changed."""

    def __init__(self, job: Job, task: SourceTask, report: SyncReport, scratch: Path) -> None:
        self.job, self.source, self.report, self.scratch = job, task.source, report, scratch
        self.store = Store(job.client, task.index)
        self._downloaded = 0
        job.measure = self._measure

    async def run(self, last_size: int) -> str | None:
        """Returns the shortfall: why the index is still behind the source, if it is."""
        client, source, kind, report = self.job.client, self.source, kind_of(self.source), self.report
        names, patterns = source.fields, Patterns(source.include, source.exclude)
        fields = (
            FieldNames(names.id, names.title, names.body, names.url, (*names.metadata,), names.updated)
            if names
            else FieldNames()
        )
        recipe = Recipe(
            source.name,
            "spec",
            fields,
            source.metadata,
            source.link,
            source.encoding,
            source.outdated,
            source.show_metadata or [],
        )
        context = FetchContext(
            patterns,
            self.scratch,
            self.job.folder,
            client.http,
            client.spec.network,
            client.secrets,
            source.keep_query or [],
            SourceRecords(client.state, self.store.index, source.name, "memo"),
            source.allow_mass_delete,
        )

        def input_at(revision: str) -> str:
            return fingerprint(revision, recipe.fingerprint, source.dump())

        if (revision := await kind.revision(context)) and (note := await self._note_for(input_at(revision))):
            report.revision, report.problems, report.skipped = revision, note.problems, note.skipped
            report.unchanged = await self.store.target.count(source=source.name)
            return None

        fetched = await kind.fetch(context)
        # Whoever tries a local stack on a few files may well delete them all, and expects them to go.
        is_trial = bool(client.config.sockets and source.volume) and 0 < last_size < SIZEABLE
        expected = await Sync(
            self.store,
            recipe,
            report,
            prune=True,
            allow_mass_delete=source.allow_mass_delete or is_trial,
            contents=fetched.contents,
            dates=fetched.dates,
            patterns=patterns,
            is_complete=not fetched.shortfall,
            is_declared=kind.paths is not None,
            last_size=last_size,
        ).run(fetched.listing, fetched.revision)
        await self._measure()
        failed = [problem for problem in report.problems if problem.transient]
        if fetched.revision:
            # It has what the sync meant to leave, so that a document deleted meanwhile is still missed.
            note = Note(
                input=input_at(fetched.revision),
                output=expected,
                problems=report.problems,
                skipped=report.skipped,
            )
            await self.store.update_notes(
                source.name, {WHOLE_SOURCE: None if failed or report.outdated else note}
            )
        if (failed or fetched.shortfall) and not await self.store.target.count(source=source.name):
            raise Unavailable(fetched.shortfall or f"None of its documents could be stored. {failed[0]}")
        return _shortfall(fetched, report)

    async def _note_for(self, input: str) -> Note | None:
        """The last sync's note, if that had the same input and the index still holds what it left."""
        note = (await self.store.notes(self.source.name)).get(WHOLE_SOURCE)
        if not note or note.input != input:
            return None
        entries = await self.store.listing(self.source.name)
        held = digest({entry.id: entry.hash for entry in entries if entry.origin == "spec"})
        return note if note.output == held else None

    async def _measure(self) -> None:
        """Counts the files that are done. Before that, a growing download shows that the Job is alive."""
        if self.report.files is not None:
            self.job.note(done=self.report.files_done, total=self.report.files)
            return
        with suppress(FileNotFoundError):
            if (size := await asyncio.to_thread(_size_of, self.scratch)) != self._downloaded:
                self._downloaded = size
                beat()


def _size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def _shortfall(fetched: Fetched, report: SyncReport) -> str | None:
    if fetched.shortfall:
        return f"{fetched.shortfall} Until then, a page that was not reached keeps its document."
    if outdated := report.outdated:
        others = f", and {counted(len(outdated) - 1, 'more file')}," if len(outdated) > 1 else ""
        return f"{str(outdated[0])[:700]} Until then, the index keeps what that file{others} gave before."
    if len(report.problems) > 1 and not (report.written or report.unchanged):
        return f"None of its files can be read. {report.problems[0]}"
    return None
