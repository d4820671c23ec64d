"""The sync: reads the files that changed, stores the text that differs, and deletes what has left.

It embeds nothing. New text joins the backlog, which the operator has a Job embed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath

from hybridrag.readers.contents import ON_DISK, Contents, Dates, no_dates
from hybridrag.readers.formats.records import has_made_up_id
from hybridrag.readers.model import (
    Empty,
    File,
    IdClaims,
    Item,
    Parsed,
    Problem,
    Skipped,
    Unreadable,
    UnreadableForNow,
    Withheld,
)
from hybridrag.readers.parser import Parser
from hybridrag.readers.walk import Listing, Patterns
from hybridrag.records import Document
from hybridrag.runtime.heartbeat import beat
from hybridrag.spec.access import belongs_to_entry
from hybridrag.state.ledger import GUARD, WHOLE_SOURCE, Note, digest
from hybridrag.sync.deletions import Deletions, Guard, left_out
from hybridrag.sync.outbox import Outbox, SyncReport
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.standing import Standings
from hybridrag.sync.state import Inputs, State
from hybridrag.sync.store import Store


@dataclass
class Sync:
    """Makes one source's documents match a listing of files."""

    store: Store
    recipe: Recipe
    report: SyncReport
    prune: bool = False
    allow_mass_delete: bool = False
    dry_run: bool = False
    on_progress: Callable[[], object] = lambda: None
    on_change: Callable[[str, str], object] = lambda action, id: None
    parser: Callable[..., Parser] = Parser
    contents: Contents = ON_DISK
    dates: Dates = no_dates
    patterns: Patterns = field(default_factory=Patterns)
    is_complete: bool = True
    """Whether the listing has every file. If not, a file that it does not mention keeps its documents."""
    is_declared: bool = False
    """Whether the spec names each file. One that the listing does not mention has then been taken out."""
    last_size: int = 0
    """How many documents the last sync left."""
    sources: set[str] = field(default_factory=set)
    """The sync adds the sources that it sends documents of. An export can have several."""

    async def run(self, listing: Listing, revision: str | None = None) -> str:
        """Gives the digest of the documents that the source should now have in the index.

        Without a revision, a digest of the files serves as one.
        """
        listing = listing.readable(self.recipe.encoding)
        self.report.files = len(listing.files)
        state = await State.load(self.store, self.recipe)
        contents = {file.path: await self.contents.version(file) for file in listing.files}
        self.report.revision = revision or digest(contents)[:12]
        readable = [file for file in listing.files if contents[file.path]]
        inputs = await self._inputs(listing, state, contents)
        likely = inputs.knowing({path: note.title for path, note in state.notes.items()})
        vouched_for = sum(len(state.by_path[f.path]) for f in readable if state.vouches(f.path, likely.of(f)))
        guard = Guard(
            self.recipe.source, state.size, self.allow_mass_delete, GUARD in state.notes, self.last_size
        )
        if self.prune and guard.is_too_many(state.size - vouched_for) and not self.dry_run:
            # Which records left a file is known only once it is read. A refused sync should write nothing.
            found = SyncReport("", self.report.revision)
            rehearsal = replace(
                self, report=found, dry_run=True, on_progress=lambda: None, on_change=lambda action, id: None
            )
            deletions = await _Scan(rehearsal, state, inputs).run(listing, guard)
            if deletions.objection:
                self.report.problems, self.report.skipped = found.problems, found.skipped
                await self._delete(deletions)
        real = _Scan(self, state, inputs)
        deletions = await real.run(listing, guard)
        await self._delete(deletions)
        if self.prune and self.is_complete and not self.dry_run:
            await real.remove_notes(state.notes.keys() - {file.path for file in readable} - {WHOLE_SOURCE})
        deleted = {entry.id for entry in deletions.allowed}
        return digest({id: hash for id, hash in real.expected.items() if id not in deleted})

    async def _inputs(self, listing: Listing, state: State, contents: dict[str, str]) -> Inputs:
        """A file keeps its date while its bytes stay the same, even if it is uploaded or published again."""
        noted = {path: note.dated for path, note in state.notes.items() if note.dated}
        dates = {path: day for path, (content, day) in noted.items() if contents.get(path) == content}
        if undated := [file for file in listing.files if contents[file.path] and file.path not in dates]:
            dates = await self.dates(undated) | dates
        # A stored file that is not listed may still be there, and be the newest version of a page.
        unlisted = {problem.path for problem in listing.problems if problem.transient}
        if not (self.prune and self.is_complete):
            unlisted |= {path for path, ids in state.by_path.items() if ids}
        standings = Standings(contents.keys() | unlisted, self.recipe.outdated, dates)
        return Inputs(self.recipe.fingerprint, contents, dates, standings)

    async def _delete(self, deletions: Deletions) -> None:
        """Deletes what may go, and then raises the guard's objection, if it has one."""
        for entry in deletions.allowed:
            self.on_change("delete", entry.id)
        if deletions.allowed and not self.dry_run:
            if deletions.objection:
                await self.store.update_notes(self.recipe.source, {GUARD: Note()})
            await self.store.delete([entry.key for entry in deletions.allowed])
        self.report.deleted = len(deletions.allowed)
        if deletions.objection:
            raise deletions.objection


class _Scan:
    """Reads a listing once: it writes what differs, and finds what to delete."""

    def __init__(self, sync: Sync, state: State, inputs: Inputs) -> None:
        self.sync, self.state, self.contents, self.inputs = sync, state, inputs.contents, inputs
        self.recipe, self.report, self.source = sync.recipe, sync.report, sync.recipe.source
        self.outbox = Outbox(
            sync.store, self.report, sync.dry_run, self._progress, partial(sync.on_change, "write")
        )
        self.claims = IdClaims()
        self.files_read = 0
        self.titles: dict[str, str | None] = {}
        """The title of each file read so far; "" if it is unknown, and None if nothing of it is in force."""
        self.kept: set[str] = set()
        """Files and folders whose documents stay as they were."""
        self.withdrawn: set[str] = set()
        """Files that are there, and whose documents must no longer be served."""
        self.absent: set[str] = set()
        """Files that were seen to be gone, or to have no bytes. The listing need not be whole for that."""
        self.expected = {id: hash for hashes in state.by_path.values() for id, hash in hashes.items()}

    async def run(self, listing: Listing, guard: Guard) -> Deletions:
        self.report.problems += listing.problems
        self.report.outdated += [problem for problem in listing.problems if problem.transient]
        for problem in listing.problems:
            (self.kept if problem.transient else self.withdrawn).add(problem.path)
        if self.sync.prune:
            for item in listing.skipped:
                (self.withdrawn if isinstance(item, Withheld) else self.absent).add(item.path)
        async with self.sync.parser(self.recipe.fields) as parser:
            for file in self._newest_first(listing.files):
                note = self._unchanged(file) or await self._read(file, parser)
                self.titles[file.path] = note.title or (
                    "" if file.path in self.kept or note.outdated else None
                )
                self.report.problems += note.problems
                self.report.skipped += note.skipped
                if note.outdated:
                    self.report.outdated.append(note.outdated)
                self.files_read += 1
                self._progress()
        await self.outbox.flush()
        self._progress()
        self.report.skipped += listing.skipped
        if self.sync.is_declared:
            failed = {item.path for item in listing.problems} | {item.path for item in listing.skipped}
            # A new address that gives nothing may be an old one mistyped.
            if all(self.state.by_path[path] for path in failed):
                self.withdrawn |= self.state.by_path.keys() - failed - self.contents.keys()
        return self._deletions(guard)

    async def remove_notes(self, paths: set[str]) -> None:
        for path in paths:
            await self.outbox.note(path, None)
        await self.outbox.flush()

    def _newest_first(self, files: list[File]) -> Iterator[File]:
        """Whether a version is old depends on the newer files, which may turn out to be drafts."""
        older = {file.path for file in files if self.inputs.standings.is_older(file.path)}
        yield from (file for file in files if file.path not in older)
        self.inputs = self.inputs.knowing(self.titles)
        yield from (file for file in files if file.path in older)

    def _unchanged(self, file: File) -> Note | None:
        ids = self.state.by_path[file.path]
        note = self.state.vouches(file.path, self.inputs.of(file))
        if not note or any((self.source, id) in self.claims for id in ids):
            return None
        for id in ids:
            self.claims.claim(self.source, id, file.path)
        self.report.unchanged += len(ids)
        return note

    async def _read(self, file: File, parser: Parser) -> Note:
        self.report.files_parsed += 1
        try:
            async with self.sync.contents.local_copy(file):
                return await self._parse(file, parser)
        except Unreadable as error:
            # No note is stored, since the server may answer otherwise for the same file.
            problem = Problem(file.path, str(error), transient=isinstance(error, UnreadableForNow))
            (self.kept if problem.transient else self.withdrawn).add(file.path)
            return Note(problems=[problem], outdated=problem if problem.transient else None)

    async def _parse(self, file: File, parser: Parser) -> Note:
        path, held = file.path, self.state.by_path[file.path]
        note = Note(input=self.inputs.of(file) or "", content=self.contents[path])
        if path in self.inputs.dates:
            note.dated = self.contents[path], self.inputs.dates[path]
        standing = self.inputs.standings.of(path)
        hashes: dict[str, str] = {}
        restores = False
        doubts: list[Problem] = []
        had_ids = not all(has_made_up_id(path, id) for id in held)
        async for item in parser.read(file):
            beat()
            if (loss := self._loss(path, item, had_ids)) and note.problems[-1:] == [loss]:
                continue
            item = loss or item
            if isinstance(item, Parsed):
                note.title = note.title if item.provisional else item.title[:200] or path
                restores |= self.recipe.restores(item)
                try:
                    document = self.recipe.document(item, file, self.report.revision, standing)
                    stored = None if self.recipe.restores(item) else self._as_stored(item, file, document)
                except Unreadable as error:
                    item = Problem(path, str(error))
                else:
                    if duplicate := self.claims.claim(document.source, document.id, path):
                        note.problems.append(duplicate)
                    elif stored:
                        hashes[document.id] = stored
                        self.report.unchanged += 1
                    else:
                        hashes[document.id] = document.hash
                        self.sync.sources.add(document.source)
                        await self.outbox.add(path, document, is_exported=self.recipe.restores(item))
            if isinstance(item, Skipped):
                note.skipped.append(item)
            elif isinstance(item, Problem):
                note.problems.append(item)
                if self._keeps_documents(item):
                    doubts.append(item)
        if doubts:
            self.kept.add(path)
            keeps_old = bool(held.keys() - hashes.keys())
            note.outdated = next((doubt for doubt in doubts if doubt.transient or keeps_old), None)
        elif not hashes:
            note.content = None
            if not self._has_records(path):
                (self.absent if _is_blank(file) else self.withdrawn).add(path)
        self.expected |= hashes
        note.output = digest((held if path in self.kept else {}) | hashes)
        if not (restores or any(problem.transient for problem in note.problems)):
            await self.outbox.note(path, note)
        return note

    def _has_records(self, path: str) -> bool:
        """Whether the file's stored documents are records. Any other document has its path as its id."""
        return any(id != path for id in self.state.by_path[path])

    def _keeps_documents(self, problem: Problem) -> bool:
        """A damaged export may only be cut short. If a file is unchanged, a setting or reader is at fault."""
        last = self.state.notes.get(problem.path)
        is_same = bool(last and last.content and last.content == self.contents[problem.path])
        # A note of format 1 has no `content`, and today's readers refuse some files that its readers took.
        may_be_same = bool(last and "content" not in last.model_fields_set)
        return problem.transient or is_same or may_be_same or self._has_records(problem.path)

    def _loss(self, path: str, item: Item, had_ids: bool) -> Problem | None:
        """Records that have turned empty are more often a failed export than a wish to delete them."""
        held = self.state.by_path[path]
        if isinstance(item, Empty) and item.id is not None:
            entry = self.state.entries.get(item.id)
            if not entry or entry.origin != self.recipe.origin:
                return None
            self.kept.add(entry.path or "")
            kept = f'"{item.id[:80]}" keeps what it had'
            return Problem(path, f"{item.cause}, so {kept}. Fill it in, or remove it.")
        if isinstance(item, Empty) and self._has_records(path):
            cause = item.cause
        elif had_ids and isinstance(item, Parsed) and has_made_up_id(path, item.id):
            cause = "no longer holds records with ids"
        else:
            return None
        return Problem(
            path, f"{cause}. The {len(held):,} that it had are kept. Export it again, or remove it."
        )

    def _as_stored(self, parsed: Parsed, file: File, document: Document) -> str | None:
        """The hash of the stored document, if that is still right and needs no write."""
        if not (held := self.state.entries.get(document.id)):
            return None
        if belongs_to_entry(held.source, held.origin) and document.origin != held.origin:
            raise Unreadable(
                f'has the id "{document.id[:80]}", which an entry of mcp.access has written under the '
                "same source name. Give this source another name."
            )
        # A link may name the revision, and an unchanged document keeps the one at which it was written.
        if "{revision}" in (self.recipe.link or ""):
            document = self.recipe.document(parsed, file, held.revision, self.inputs.standings.of(file.path))
        return held.hash if (document.hash, document.origin) == (held.hash, held.origin) else None

    def _progress(self) -> None:
        self.report.files_done = max(self.report.files_done, self.files_read - self.outbox.files_waiting)
        self.sync.on_progress()
        beat()

    def _deletions(self, guard: Guard) -> Deletions:
        found, patterns, paths = Deletions(), self.sync.patterns, self.state.by_path
        unwanted = (
            {p for p in paths if p and not patterns.admits(p)} if self.claims else left_out(patterns, paths)
        )
        for path, ids in self.state.by_path.items():
            entries = [self.state.entries[id] for id in ids]
            # The index has refused their new text, and would go on serving the old.
            found.missing += [entry for entry in entries if entry.key in self.outbox.rejected_keys]
            if not (left := [entry for entry in entries if (self.source, entry.id) not in self.claims]):
                continue
            if path in self.withdrawn or (self.sync.prune and path in unwanted):
                found.withdrawn += left
            elif not self.kept.isdisjoint([path, *map(str, PurePosixPath(path).parents)]):
                continue
            elif path in self.absent or (self.sync.prune and self.sync.is_complete):
                found.missing += left
            else:
                self.report.stale += len(left)
        found.objection = guard.objection(found.missing, len(found.withdrawn), is_empty=not self.claims)
        return found


def _is_blank(file: File) -> bool:
    """A failed copy or export leaves such files, so they count as missing."""
    try:
        return file.location.stat().st_size < 100 and not file.location.read_bytes().strip()
    except OSError:
        return True
