"""The two sides that a sync compares: what the index holds, and what its documents would be made from."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Self

from hybridrag.readers.model import File
from hybridrag.records import RecordInfo
from hybridrag.state.ledger import Note, digest
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.standing import Standings
from hybridrag.sync.store import Store
from hybridrag.values import fingerprint


@dataclass
class State:
    """What the index and the ledger held when the sync began. It has no bodies."""

    entries: dict[str, RecordInfo]
    """The source's records, by id."""
    by_path: defaultdict[str, dict[str, str]]
    """For each file, the hash of each of its documents, by id."""
    notes: dict[str, Note]
    size: int

    @classmethod
    async def load(cls, store: Store, recipe: Recipe) -> "State":
        entries = {entry.id: entry for entry in await store.listing(recipe.source)}
        by_path: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for entry in entries.values():
            if entry.origin == recipe.origin:
                by_path[entry.path or ""][entry.id] = entry.hash
        size = sum(map(len, by_path.values()))
        return cls(entries, by_path, await store.notes(recipe.source), size)

    def vouches(self, path: str, input: str | None) -> Note | None:
        """The file's note, if the file is the same and the index still holds exactly what it gave."""
        note = self.notes.get(path)
        return note if note and (note.input, note.output) == (input, digest(self.by_path[path])) else None


@dataclass
class Inputs:
    """Everything that shapes the documents of the listed files."""

    recipe: str
    contents: dict[str, str]
    """The version of each file, or "" if it cannot be read."""
    dates: dict[str, str]
    standings: Standings

    def knowing(self, titles: Mapping[str, str | None]) -> Self:
        return replace(self, standings=self.standings.knowing(titles))

    def of(self, file: File) -> str | None:
        """A fingerprint that changes whenever the file's documents may."""
        if not (content := self.contents[file.path]):
            return None
        standing = asdict(self.standings.of(file.path))
        return fingerprint(
            self.recipe, content, file.url, file.extension, file.encoding, file.named, standing
        )
