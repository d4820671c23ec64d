"""What a sync has done so far, and the documents that are on their way to the index."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from hybridrag.readers.model import Problem, Skipped
from hybridrag.records import Document
from hybridrag.state.ledger import Note
from hybridrag.sync.store import CALL_CHARACTERS, Store, characters

# Large enough that the writer's concurrent batches seldom run dry.
MAX_ITEMS = 256


@dataclass
class SyncReport:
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
    outdated: list[Problem] = field(default_factory=list)
    """The problems that leave the index behind the source: they may pass, or they keep old documents."""
    skipped: list[Skipped] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    """The sources of an export's documents that belong to a spec."""

    def print(self, *, dry_run: bool = False, most_skipped: int | None = 20) -> None:
        """Prints the report, for a terminal or a Job's log."""
        for skipped in self.skipped[:most_skipped]:
            print(f"skipped: {skipped}", file=sys.stderr)
        if most_skipped and (more := len(self.skipped) - most_skipped) > 0:
            print(f"skipped: {more:,} more, which `hybridrag read` lists", file=sys.stderr)
        for problem in self.problems:
            print(f"error: {problem}", file=sys.stderr)
        written, deleted = ("to write", "to delete") if dry_run else ("written", "deleted")
        print(
            f'Source "{self.source}": {self.written:,} {written}, {self.unchanged:,} unchanged, '
            f"{self.deleted:,} {deleted}, {len(self.problems):,} failed."
        )
        if self.stale:
            print(f"{self.stale:,} more in the index are no longer in these files. --prune deletes them.")


@dataclass
class Outbox:
    """Collects a sync's writes and notes, and sends them when it is full. A dry run only counts them."""

    store: Store
    report: SyncReport
    dry_run: bool
    on_progress: Callable[[], object]
    on_write: Callable[[str], object]
    rejected_keys: set[str] = field(default_factory=set)
    _documents: list[Document] = field(default_factory=list)
    _exported: list[Document] = field(default_factory=list)
    _paths: dict[str, str] = field(default_factory=dict)
    """The file that gave each document, by key."""
    _notes: dict[str, Note | None] = field(default_factory=dict)
    _characters: int = 0
    _arrived: int = 0

    @property
    def files_waiting(self) -> int:
        """Documents arrive nearly in order, which is close enough for a progress bar."""
        return len(set(list(self._paths.values())[self._arrived :]))

    async def add(self, path: str, document: Document, *, is_exported: bool = False) -> None:
        (self._exported if is_exported else self._documents).append(document)
        self._paths[document.key] = path
        self._characters += characters(document)
        await self._flush_when_full()

    async def note(self, path: str, note: Note | None) -> None:
        """The note is stored after the documents that came before it."""
        self._notes[path] = note
        await self._flush_when_full()

    async def flush(self) -> None:
        reasons: dict[str, str] = {}
        for document in self._documents:
            self.on_write(document.id)
        if self.dry_run:
            self._count(len(self._documents))
        elif self._documents:
            reasons = await self.store.write(self._documents, self._count)
        if self._exported:
            reasons |= await self._restore()
        for document in self._documents + self._exported:
            if reason := reasons.get(document.key):
                cause = f'the index refused "{document.id}": {reason.rstrip(".")}.'
                self.report.problems.append(Problem(self._paths[document.key], cause, transient=True))
        self.rejected_keys.update(reasons)
        if self._notes and not self.dry_run:
            await self.store.update_notes(self.report.source, self._notes)
        self._documents, self._exported, self._paths, self._notes = [], [], {}, {}
        self._characters = self._arrived = 0

    async def _restore(self) -> dict[str, str]:
        restored = await self.store.restore(self._exported, self.dry_run)
        for document in self._exported:
            if document.origin == "spec" and document.source not in self.report.restored:
                self.report.restored.append(document.source)
            if document.key in restored.written:
                self.on_write(document.id)
        self.report.unchanged += len(self._exported) - len(restored.written) - len(restored.rejected)
        self._count(self._arrived + len(restored.written))
        return restored.rejected

    def _count(self, arrived: int) -> None:
        """Takes how many of this batch have arrived. A call that is repeated counts from the start again."""
        self.report.written += max(arrived - self._arrived, 0)
        self._arrived = max(arrived, self._arrived)
        self.on_progress()

    async def _flush_when_full(self) -> None:
        if max(len(self._paths), len(self._notes)) >= MAX_ITEMS or self._characters >= CALL_CHARACTERS:
            await self.flush()
