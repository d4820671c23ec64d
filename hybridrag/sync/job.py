"""The sync of a declared source, as its Job runs it: fetch, sync, and leave a receipt whatever happens."""

import asyncio
import posixpath
import time
import traceback
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from opensearchpy import TransportError

from hybridrag import receipts
from hybridrag.client import Client
from hybridrag.documents.model import Fields
from hybridrag.documents.walk import Listing, Patterns, walk
from hybridrag.errors import HybridRagError, InvalidInput
from hybridrag.layout import fingerprint
from hybridrag.opensearch import explain
from hybridrag.spec import Git, Source
from hybridrag.sync.git import Repository
from hybridrag.sync.ledger import WHOLE_SOURCE, Note, digest
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.run import MassDelete, Report, Sync
from hybridrag.sync.store import DirectStore
from hybridrag.sync.urls import download_all

MOUNT = Path("/source")
PROGRESS_SECONDS = 5
SKIPPED_IN_RECEIPT = 20


class Job:
    def __init__(self, client: Client, source: Source, fingerprint: str, mount: Path = MOUNT) -> None:
        self.client, self.source, self.mount = client, source, mount
        self.store = DirectStore(client, source.index)
        names = source.fields
        fields = (
            Fields(names.id, names.title, names.body, names.url, (*names.metadata,)) if names else Fields()
        )
        self.recipe = Recipe(source.name, "spec", fields, source.metadata, source.link)
        self.report = Report(source.name)
        self.receipt = receipts.Receipt(
            index=self.store.index, source=source.name, fingerprint=fingerprint, started=time.time()
        )

    async def run(self) -> receipts.Receipt:
        """Raises only when OpenSearch cannot take a receipt."""
        if last := (await receipts.receipts(self.client)).get((self.store.index, self.source.name)):
            self._update(success=last.success, failures=last.failures, documents=last.documents)
        await self.receipt.save(self.client)
        work = asyncio.create_task(self._attempt())
        try:
            while not (await asyncio.wait([work], timeout=PROGRESS_SECONDS))[0]:
                with suppress(TransportError):
                    await self._save_progress()
        finally:
            work.cancel()
            await asyncio.wait([work])

        now = time.time()
        if error := work.result():
            self._update(finished=now, error=error, failures=self.receipt.failures + 1)
        else:
            revision = self.report.revision
            success = receipts.Success(time=now, fingerprint=self.receipt.fingerprint, revision=revision)
            self._update(finished=now, failures=0, success=success)
        with suppress(HybridRagError, TransportError):
            await self.store.collection.refresh()
            self._update(documents=await self.store.collection.count(source=self.source.name, origin="spec"))
        self._update(**self._progress())
        await self.receipt.save(self.client)
        return self.receipt

    def _update(self, **changes: Any) -> None:
        self.receipt = self.receipt.model_copy(update=changes)

    def _progress(self) -> dict[str, Any]:
        report = self.report
        left_out = report.problems + report.skipped
        return {
            "done": report.files_done,
            "total": report.files,
            "written": report.written,
            "deleted": report.deleted,
            "skipped": [
                receipts.Skipped(path=item.path[:300], reason=item.cause[:400])
                for item in left_out[:SKIPPED_IN_RECEIPT]
            ],
            "skipped_count": len(left_out),
        }

    async def _save_progress(self) -> None:
        if (receipt := self.receipt.model_copy(update=self._progress())) != self.receipt:
            await receipt.save(self.client)
            self.receipt = receipt

    async def _attempt(self) -> str | None:
        """Why the sync failed, if it did."""
        try:
            with TemporaryDirectory() as scratch:
                await self._sync(Path(scratch))
        except MassDelete as error:
            return f"{error} If that is meant, set allowMassDelete on the source."
        except HybridRagError as error:
            return str(error)
        except TransportError as error:
            return f"{explain(error)}."
        except Exception as error:
            traceback.print_exc()
            cause = isinstance(error, OSError) and error.strerror
            return f"The sync failed ({cause or type(error).__name__}). The Job's log has the details."
        return None

    async def _sync(self, scratch: Path) -> None:
        source = self.source
        patterns = Patterns(source.include, source.exclude)
        if source.git:
            await self._sync_git(source.git, patterns, scratch)
        elif source.urls:
            await self._apply(await download_all(self.client, source.urls, patterns, scratch))
        else:
            folder = _inside(self.mount, source.volume.path if source.volume else "", "volume")
            await self._apply(await asyncio.to_thread(walk, folder, patterns))

    async def _apply(self, listing: Listing, revision: str | None = None) -> str:
        sync = Sync(self.store, self.recipe, self.report, True, self.source.allow_mass_delete)
        return await sync.run(listing, revision)

    async def _sync_git(self, git: Git, patterns: Patterns, scratch: Path) -> None:
        repository = Repository(git, self.client.spec.network, self.client.vault, scratch)
        commit, name = await repository.commit()
        last = (await self.store.notes(self.source.name)).get(WHOLE_SOURCE)
        if last and (last.input, last.output) == await self._state_at(commit):
            self.report.revision, self.report.problems, self.report.skipped = (
                commit,
                last.problems,
                last.skipped,
            )
            self.report.unchanged = await self.store.collection.count(source=self.source.name)
            return

        path = posixpath.normpath(f"/{git.path}").strip("/")
        commit = await repository.check_out(name, path)
        listing = walk(_inside(repository.tree, path, "git"), patterns)
        listing.skipped += [item for item in await repository.submodules(path) if patterns.admits(item.path)]
        outcome = await self._apply(listing, commit)
        # Taken from what the sync meant to leave, so that a document deleted while it ran is still missed.
        note = Note(
            input=self._input_at(commit),
            output=outcome,
            problems=self.report.problems,
            skipped=self.report.skipped,
        )
        settled = not any(problem.transient for problem in note.problems)
        await self.store.update_notes(self.source.name, {WHOLE_SOURCE: note if settled else None})

    def _input_at(self, commit: str) -> str:
        return fingerprint(commit, self.recipe.fingerprint, self.source.dump())

    async def _state_at(self, commit: str) -> tuple[str, str]:
        entries = await self.store.listing(self.source.name)
        return self._input_at(commit), digest(
            {entry.id: entry.hash for entry in entries if entry.origin == "spec"}
        )


def _inside(root: Path, path: str, kind: str) -> Path:
    folder = (root / path.lstrip("/")).resolve()
    if not folder.is_relative_to(root.resolve()):
        raise InvalidInput(f'{kind}.path "{path}" leads out of the source. Name a folder inside it.')
    if path and not folder.is_dir():
        raise InvalidInput(f'The source has no folder "{path}". Correct {kind}.path.')
    return folder
