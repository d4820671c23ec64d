"""Holds a bounded number of documents on their way to the index, and the notes that wait for them."""

from dataclasses import dataclass, field

from hybridrag.readers.model import Problem
from hybridrag.records import Document
from hybridrag.sync.ledger import Note
from hybridrag.sync.store import CALL_CHARACTERS, Store, Stored, characters

# Large enough that the writer's lanes seldom run dry.
MAX_ITEMS = 256


@dataclass
class Outbox:
    """Collects a sync's writes, and sends them when it is full. It embeds nothing."""

    store: Store
    source: str
    stored: Stored
    rejected: list[Problem] = field(default_factory=list)
    rejected_keys: set[str] = field(default_factory=set)
    _documents: list[tuple[str, Document]] = field(default_factory=list)
    _notes: dict[str, Note | None] = field(default_factory=dict)
    _characters: int = 0
    _arrived: int = 0

    @property
    def files_waiting(self) -> int:
        """Documents arrive nearly in order, which is close enough for a progress bar."""
        return len({path for path, _ in self._documents[self._arrived :]})

    async def write(self, path: str, document: Document) -> None:
        self._documents.append((path, document))
        self._characters += characters(document)
        await self._flush_when_full()

    async def note(self, path: str, note: Note | None) -> None:
        """Stored after the documents that came before it."""
        self._notes[path] = note
        await self._flush_when_full()

    async def flush(self) -> None:
        if self._documents:
            documents = [document for _, document in self._documents]
            reasons = await self.store.write(documents, self._count, embeds=False)
            self.rejected_keys.update(reasons)
            self.rejected += [
                Problem(path, f'the index refused "{document.id}": {reason.rstrip(".")}.', transient=True)
                for path, document in self._documents
                if (reason := reasons.get(document.key))
            ]
        if self._notes:
            await self.store.update_notes(self.source, self._notes)
        self._documents, self._notes, self._characters, self._arrived = [], {}, 0, 0

    def _count(self, arrived: int) -> None:
        self._arrived += arrived
        self.stored(arrived)

    async def _flush_when_full(self) -> None:
        if max(len(self._documents), len(self._notes)) >= MAX_ITEMS or self._characters >= CALL_CHARACTERS:
            await self.flush()
