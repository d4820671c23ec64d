"""The sync: reads the files that changed, stores the text that differs, deletes what left, then embeds."""

from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from hybridrag.documents.contents import ON_DISK, Contents
from hybridrag.documents.formats.records import has_made_up_id
from hybridrag.documents.model import File, Item, Parsed, Problem, Skipped, Unreadable, Vacant
from hybridrag.documents.parser import Parser
from hybridrag.documents.unique import Claims
from hybridrag.documents.walk import Listing
from hybridrag.errors import HybridRagError
from hybridrag.records import Document, Entry
from hybridrag.runtime.pulse import beat
from hybridrag.sync.embedding import ShowBacklog
from hybridrag.sync.ledger import WHOLE_SOURCE, Note, digest
from hybridrag.sync.outbox import Outbox
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.store import Store
from hybridrag.values import fingerprint

SIZEABLE = 20
"""From this many documents on, losing more than half at once is more likely an accident than an edit."""


def is_mass_delete(deletions: int, documents: int) -> bool:
    return documents >= SIZEABLE and deletions > documents / 2


class MassDelete(HybridRagError):
    """A sync would delete most of a source. The caller adds how to allow that."""


@dataclass
class Report:
    """What a sync has done. It is kept up to date while the sync runs."""

    source: str
    revision: str | None = None
    files: int | None = None
    files_done: int = 0
    files_parsed: int = 0
    written: int = 0
    unchanged: int = 0
    deleted: int = 0
    stale: int = 0
    """Documents that left the source and stay in the index, because the sync does not prune."""
    problems: list[Problem] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    """The sources of an export's documents that belong to a spec."""


@dataclass
class Sync:
    """Makes one source's documents match a listing of files."""

    store: Store
    recipe: Recipe
    report: Report
    prune: bool = False
    allow_mass_delete: bool = False
    dry_run: bool = False
    on_progress: Callable[[], object] = lambda: None
    on_change: Callable[[str, str], object] = lambda action, id: None
    parser: Callable[..., Parser] = Parser
    contents: Contents = ON_DISK
    waits: bool = True
    """For the vectors. Otherwise it ends once the text is stored, and leaves them to the operator."""
    on_backlog: ShowBacklog = lambda backlog: None

    async def run(self, listing: Listing, revision: str | None = None) -> str:
        """Gives the digest of the documents that the source should now have in the index.

        Without a revision, a digest of the files serves as one.
        """
        listing = listing.as_read(self.recipe.markdown, self.recipe.encoding)
        self.report.files = len(listing.files)
        state = await _State.load(self.store, self.recipe)
        contents = {file.path: await self.contents.version(file) for file in listing.files}
        self.report.revision = revision or digest(contents)[:12]
        inputs = {
            file.path: self._input(file, contents[file.path]) for file in listing.files if contents[file.path]
        }
        vouched_for = sum(len(state.by_path[path]) for path in inputs if state.vouches(path, inputs[path]))
        if self.is_too_many(state.size - vouched_for, state) and not self.dry_run:
            # Which records left a file is known only once it is read. A refused sync should change nothing.
            rehearsal = replace(
                self,
                report=Report("", self.report.revision),
                dry_run=True,
                on_progress=lambda: None,
                on_change=lambda action, id: None,
            )
            await _Pass(rehearsal, state, inputs).run(listing)
        outcome = await _Pass(self, state, inputs).run(listing)
        if self.waits and not self.dry_run:
            self.report.problems += await self.store.embed(list(state.entries), self.on_backlog)
        return outcome

    def _input(self, file: File, content: str) -> str:
        added = [file.encoding, file.named] if file.markdown else []
        return fingerprint(self.recipe.fingerprint, content, file.url, file.extension, *added)

    def is_too_many(self, deletions: int, state: "_State") -> bool:
        return self.prune and not self.allow_mass_delete and is_mass_delete(deletions, state.size)


@dataclass
class _State:
    """What the index and the ledger held when the sync began. It has no bodies."""

    entries: dict[str, dict[str, Entry]]
    """By source and id. A restore adds the sources that it meets."""
    by_path: defaultdict[str, dict[str, str]]
    """The hash of each id, for this source's own documents."""
    notes: dict[str, Note]
    size: int

    @classmethod
    async def load(cls, store: Store, recipe: Recipe) -> "_State":
        entries = {entry.id: entry for entry in await store.listing(recipe.source)}
        by_path: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for entry in entries.values():
            if entry.origin == recipe.origin:
                by_path[entry.path or ""][entry.id] = entry.hash
        size = sum(map(len, by_path.values()))
        return cls({recipe.source: entries}, by_path, await store.notes(recipe.source), size)

    def vouches(self, path: str, input: str | None) -> Note | None:
        """The file's note, if the file is the same and the index still holds exactly what it gave."""
        note = self.notes.get(path)
        return note if note and (note.input, note.output) == (input, digest(self.by_path[path])) else None


class _Pass:
    def __init__(self, sync: Sync, state: _State, inputs: dict[str, str]) -> None:
        self.sync, self.state, self.inputs = sync, state, inputs
        self.recipe, self.report, self.source = sync.recipe, sync.report, sync.recipe.source
        self.outbox = Outbox(sync.store, self.source, self._progress, rejected=self.report.problems)
        self.claims = Claims()
        self.files_read = 0
        self.unreadable: set[str] = set()
        """Files and folders whose documents stay as they were."""
        self.expected = {id: hash for hashes in state.by_path.values() for id, hash in hashes.items()}

    async def run(self, listing: Listing) -> str:
        self.report.problems += listing.problems
        self.unreadable |= {problem.path for problem in listing.problems}
        async with self.sync.parser(self.recipe.fields) as parser:
            for file in listing.files:
                note = self._unchanged(file) or await self._read(file, parser)
                self.report.problems += note.problems
                self.report.skipped += note.skipped
                self.files_read += 1
                self._progress()
        await self.outbox.flush()
        self._progress()
        self.report.skipped += listing.skipped
        await self._prune()
        return digest(self.expected)

    def _unchanged(self, file: File) -> Note | None:
        ids = self.state.by_path[file.path]
        note = self.state.vouches(file.path, self.inputs.get(file.path))
        if not note or any((self.source, id) in self.claims for id in ids):
            return None
        for id in ids:
            self.claims.claim(self.source, id, file.path)
        self.report.unchanged += len(ids)
        return note

    async def _read(self, file: File, parser: Parser) -> Note:
        self.report.files_parsed += 1
        note = Note(input=self.inputs.get(file.path, ""), output="")
        hashes: dict[str, str] = {}
        restores = False
        had_ids = not all(has_made_up_id(file.path, id) for id in self.state.by_path[file.path])
        async for item in self._items(file, parser):
            beat()
            if (loss := self._loss(file.path, item, had_ids)) and note.problems[-1:] == [loss]:
                continue
            item = loss or item
            if isinstance(item, Parsed):
                restores |= self.recipe.restores(item)
                try:
                    document, differs = await self._compare(item, file)
                except Unreadable as error:
                    item = Problem(file.path, str(error))
                else:
                    if duplicate := self.claims.claim(document.source, document.id, file.path):
                        note.problems.append(duplicate)
                    else:
                        hashes[document.id] = document.hash
                        await self._send(file, document, differs)
            if isinstance(item, Skipped):
                note.skipped.append(item)
            elif isinstance(item, Problem):
                note.problems.append(item)
                self.unreadable.add(file.path)
        self.expected |= hashes
        note.output = digest((self.state.by_path[file.path] if file.path in self.unreadable else {}) | hashes)
        if not (restores or self.sync.dry_run or any(problem.transient for problem in note.problems)):
            await self.outbox.note(file.path, note)
        return note

    async def _items(self, file: File, parser: Parser) -> AsyncIterator[Item]:
        try:
            async with self.sync.contents.at_hand(file):
                async for item in parser.read(file):
                    yield item
        except Unreadable as error:
            yield Problem(file.path, str(error), transient=True)

    def _loss(self, path: str, item: Item, had_ids: bool) -> Problem | None:
        """Records that have turned empty are more often a failed export than a wish to delete them."""
        held = self.state.by_path[path]
        if isinstance(item, Vacant) and item.id is not None:
            entry = self.state.entries[self.source].get(item.id)
            if not entry or entry.origin != self.recipe.origin:
                return None
            self.unreadable.add(entry.path or "")
            kept = f'"{item.id[:80]}" keeps what it had'
            return Problem(path, f"{item.cause}, so {kept}. Fill it in, or remove it.")
        if isinstance(item, Vacant) and held:
            cause = item.cause
        elif had_ids and isinstance(item, Parsed) and has_made_up_id(path, item.id):
            cause = "no longer holds records with ids"
        else:
            return None
        return Problem(
            path, f"{cause}. The {len(held):,} that it had are kept. Export it again, or remove it."
        )

    async def _compare(self, parsed: Parsed, file: File) -> tuple[Document, bool]:
        """The document as the index should hold it, and whether that takes a write."""
        document = self.recipe.document(parsed, file, self.report.revision)
        is_restored = document.origin == "spec" and self.recipe.origin != "spec"
        if is_restored and document.source not in self.report.restored:
            self.report.restored.append(document.source)
        if document.source not in self.state.entries:
            listing = await self.sync.store.listing(document.source)
            self.state.entries[document.source] = {entry.id: entry for entry in listing}
        if held := self.state.entries[document.source].get(document.id):
            # A link may name the revision, and an unchanged document keeps the one that last changed it.
            pinned = "{revision}" in (self.recipe.link or "")
            as_before = self.recipe.document(parsed, file, held.revision) if pinned else document
            if (as_before.hash, as_before.origin) == (held.hash, held.origin):
                return as_before, False
        return document, True

    async def _send(self, file: File, document: Document, differs: bool) -> None:
        if not differs:
            self.report.unchanged += 1
            return
        self.sync.on_change("write", document.id)
        if self.sync.dry_run:
            self._progress(written=1)
        else:
            await self.outbox.write(file.path, document)

    def _progress(self, written: int = 0) -> None:
        self.report.written += written
        self.report.files_done = max(self.report.files_done, self.files_read - self.outbox.files_waiting)
        self.sync.on_progress()
        beat()

    async def _prune(self) -> None:
        stale = [
            self.state.entries[self.source][id]
            for path, ids in self.state.by_path.items()
            if self.unreadable.isdisjoint([path, *map(str, PurePosixPath(path).parents)])
            for id in ids
            if (self.source, id) not in self.claims
        ]
        if not self.sync.prune:
            self.report.stale = len(stale)
            return
        if self.sync.is_too_many(len(stale), self.state):
            raise MassDelete(
                f"The sync would delete {len(stale):,} of the {self.state.size:,} documents of source "
                f'"{self.source}", such as "{stale[0].id}", so it stopped.'
            )
        for entry in stale:
            self.sync.on_change("delete", entry.id)
            del self.expected[entry.id]
        if not self.sync.dry_run:
            if stale:
                await self.sync.store.delete([entry.key for entry in stale])
            for path in self.state.notes.keys() - self.inputs.keys() - {WHOLE_SOURCE}:
                await self.outbox.note(path, None)
            await self.outbox.flush()
        self.report.deleted = len(stale)
