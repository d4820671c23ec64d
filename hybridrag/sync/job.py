"""The sync of a declared source, as its Job runs it: fetch, sync, and leave a receipt whatever happens."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from opensearchpy import TransportError

from hybridrag.api.client import Client
from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.failures import cause_of_failure
from hybridrag.readers.model import FieldNames
from hybridrag.readers.walk import Patterns
from hybridrag.runtime.heartbeat import Heartbeat, beat
from hybridrag.sources.base import MOUNT, FetchContext, Fetched
from hybridrag.sources.registry import kind_of
from hybridrag.spec import Source
from hybridrag.sync import receipts
from hybridrag.sync.deletions import MassDelete, delete_excluded
from hybridrag.sync.holdings import checksum
from hybridrag.sync.ledger import WHOLE_SOURCE, Note, Shelf, digest
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.reporting import with_reports
from hybridrag.sync.run import Report, Sync
from hybridrag.sync.skipped import keep_skipped
from hybridrag.sync.store import OpenSearchStore
from hybridrag.values import counted, fingerprint

PROGRESS_SECONDS = 5
SKIPPED_IN_RECEIPT = 20
CARRIED_OVER = ("success", "failures", "documents", "shortfall", "skipped", "skipped_count")


class _Growth:
    """A download shows that it is alive by filling its folder."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._size = folder, 0

    async def check(self) -> None:
        with suppress(FileNotFoundError):
            if (size := await asyncio.to_thread(self._measure)) != self._size:
                self._size = size
                beat()

    def _measure(self) -> int:
        return sum(path.lstat().st_size for path in self._folder.rglob("*"))


class Job:
    """One sync of one source. `fingerprint` is that of the operator's request, and goes into the receipt."""

    def __init__(self, client: Client, source: Source, fingerprint: str, mount: Path = MOUNT) -> None:
        self.client, self.source, self.mount = client, source, mount
        self.store = OpenSearchStore(client, source.index)
        names = source.fields
        fields = (
            FieldNames(names.id, names.title, names.body, names.url, (*names.metadata,))
            if names
            else FieldNames()
        )
        self.recipe = Recipe(source.name, "spec", fields, source.metadata, source.link)
        self.report = Report(source.name)
        self.receipt = receipts.Receipt(
            index=self.store.index, source=source.name, fingerprint=fingerprint, started=time.time()
        )

    async def run(self) -> receipts.Receipt:
        """Raises only when OpenSearch cannot take a receipt."""
        if last := (await receipts.receipts(self.client)).get((self.store.index, self.source.name)):
            last = last.carried_over(self.receipt.fingerprint)
            kept = {name: getattr(last, name) for name in CARRIED_OVER}
            self._update(**kept, earlier_error=last.problem if last.failures else None)
        await self.receipt.save(self.client)
        heartbeat = Heartbeat()
        error = await with_reports(self._attempt(), lambda: self._save_progress(heartbeat), PROGRESS_SECONDS)
        if error:
            with suppress(HybridRagError, TransportError):
                self.report.deleted += await delete_excluded(self.store.collection, self.source)

        now = time.time()
        self._update(finished=now, earlier_error=None, **self._progress(is_whole=not error))
        if error:
            self._update(error=error, failures=self.receipt.failures + 1)
        else:
            revision = self.report.revision
            success = receipts.Success(time=now, fingerprint=self.receipt.fingerprint, revision=revision)
            self._update(failures=0, success=success)
        index = self.store.collection
        with suppress(HybridRagError, TransportError):
            await index.refresh()
            self._update(documents=await index.count(source=self.source.name, origin="spec"))
            self._update(checksum=await checksum(index, self.source.name))
        if left_out := self._left_out():
            await keep_skipped(self.client, self.receipt, left_out)
        await self.receipt.save(self.client)
        return self.receipt

    def _update(self, **changes: Any) -> None:
        self.receipt = self.receipt.model_copy(update=changes)

    def _left_out(self, limit: int | None = None) -> list[receipts.SkippedItem]:
        items = (self.report.problems + self.report.skipped)[:limit]
        return [receipts.SkippedItem(path=item.path[:300], reason=item.cause[:400]) for item in items]

    def _progress(self, *, is_whole: bool = False) -> dict[str, Any]:
        """What the last sync skipped stands until this one has skipped something, or has ended well."""
        report = self.report
        count = len(report.problems) + len(report.skipped)
        skipped = {"skipped": self._left_out(SKIPPED_IN_RECEIPT), "skipped_count": count}
        return {
            "done": report.files_done,
            "total": report.files,
            "written": report.written,
            "deleted": report.deleted,
        } | (skipped if count or is_whole else {})

    async def _save_progress(self, heartbeat: Heartbeat) -> None:
        receipt = self.receipt.model_copy(update=self._progress() | {"advanced": heartbeat.last})
        if receipt != self.receipt:
            await receipt.save(self.client)
            self.receipt = receipt

    async def _attempt(self) -> str | None:
        """Why the sync failed, if it did."""
        try:
            with TemporaryDirectory() as scratch:
                await self._sync(Path(scratch))
        except MassDelete as error:
            return f"{error} If that is meant, set allowMassDelete on the source."
        except Exception as error:
            return cause_of_failure(error)
        return None

    async def _sync(self, scratch: Path) -> None:
        client, source, kind = self.client, self.source, kind_of(self.source)
        patterns = Patterns(source.include, source.exclude)
        self.recipe = replace(self.recipe, encoding=source.encoding)
        workplace = FetchContext(
            patterns,
            scratch,
            self.mount,
            client.http,
            client.spec.network,
            client.secrets,
            source.keep_query or [],
            Shelf(client, self.store.index, source.name, "memo"),
            source.allow_mass_delete,
        )
        revision = await kind.revision(workplace)
        if revision and (note := await self._note_if_synced(revision)):
            await self._report_unchanged(revision, note)
            return
        fetched = await with_reports(kind.fetch(workplace), _Growth(scratch).check, PROGRESS_SECONDS)
        sync = Sync(
            self.store,
            self.recipe,
            self.report,
            prune=True,
            allow_mass_delete=source.allow_mass_delete,
            contents=fetched.contents,
            patterns=patterns,
            is_whole=not fetched.shortfall,
            is_declared=kind.paths is not None,
            last_size=self.receipt.documents,
            waits=False,
        )
        outcome = await sync.run(fetched.listing, fetched.revision)
        self._update(shortfall=self._shortfall(fetched))
        if fetched.revision:
            await self._leave_note(fetched.revision, outcome)
        failed = [problem for problem in self.report.problems if problem.transient]
        if (failed or fetched.shortfall) and not await self.store.collection.count(source=source.name):
            raise Unavailable(fetched.shortfall or f"None of its documents could be stored. {failed[0]}")

    def _shortfall(self, fetched: Fetched) -> str | None:
        if fetched.shortfall:
            return f"{fetched.shortfall} Until then, a page that was not reached keeps its document."
        if not (outdated := self.report.outdated):
            problems, has_documents = self.report.problems, self.report.written or self.report.unchanged
            return (
                f"None of its files can be read. {problems[0]}"
                if problems[1:] and not has_documents
                else None
            )
        others = f", and {counted(len(outdated) - 1, 'more file')}," if len(outdated) > 1 else ""
        return f"{str(outdated[0])[:700]} Until then, the index keeps what that file{others} gave before."

    async def _note_if_synced(self, revision: str) -> Note | None:
        """The last sync's note, if that was of this revision and the index still holds what it left."""
        if not (note := (await self.store.notes(self.source.name)).get(WHOLE_SOURCE)):
            return None
        entries = await self.store.listing(self.source.name)
        held = digest({entry.id: entry.hash for entry in entries if entry.origin == "spec"})
        return note if (note.input, note.output) == (self._input_at(revision), held) else None

    async def _report_unchanged(self, revision: str, note: Note) -> None:
        self.report.revision = revision
        self._update(shortfall=None)
        self.report.problems, self.report.skipped = note.problems, note.skipped
        self.report.unchanged = await self.store.collection.count(source=self.source.name)

    async def _leave_note(self, revision: str, outcome: str) -> None:
        # Taken from what the sync meant to leave, so that a document deleted while it ran is still missed.
        note = Note(
            input=self._input_at(revision),
            output=outcome,
            problems=self.report.problems,
            skipped=self.report.skipped,
        )
        settled = not (self.report.outdated or any(problem.transient for problem in note.problems))
        await self.store.update_notes(self.source.name, {WHOLE_SOURCE: note if settled else None})

    def _input_at(self, revision: str) -> str:
        return fingerprint(revision, self.recipe.fingerprint, self.source.dump())
