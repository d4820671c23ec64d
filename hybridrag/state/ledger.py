"""What the last sync learned about each file. A note counts only while the index agrees with it."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from pydantic import BaseModel

from hybridrag.readers.model import Problem, Skipped
from hybridrag.state.index import StateIndex
from hybridrag.values import Json

WHOLE_SOURCE = "/"
"""The path of the note about a source's revision. No file has it."""
GUARD = "/guard"
"""The path of a note that is there while the guard against mass deletes holds documents back."""
RESTORED = "/restored"
"""The path of a note that a person restored the source's documents. They stay even if the spec lacks it."""


class Note(BaseModel):
    """What a file was at its last sync, and what it gave."""

    input: str = ""
    """A fingerprint of the file's bytes and of every setting that shapes its documents."""
    output: str = ""
    """A digest of the documents that the index held for it afterwards."""
    content: str | None = None
    """The version of the file that gave those documents."""
    dated: tuple[str, str] | None = None
    """A version of the file, and the day that its source gave for it. That is "" if it cannot tell."""
    title: str | None = None
    """That of a document which it gave, and which is no draft. Older versions are compared with it."""
    outdated: Problem | None = None
    """Why the index keeps documents that the file no longer gives, if it does."""
    problems: list[Problem] = []
    skipped: list[Skipped] = []


def digest(hashes: Mapping[str, str]) -> str:
    total = sha256()
    for name in sorted(hashes):
        total.update(f"{name}\0{hashes[name]}\0".encode())
    return total.hexdigest()


@dataclass
class SourceRecords:
    """Records of one kind that a source keeps from one sync to the next, by path."""

    state: StateIndex
    index: str
    source: str
    kind: str

    async def read(self) -> dict[str, Json]:
        return {record["path"]: record["note"] for record in await self.state.select(**self._owner)}

    async def update(self, records: Mapping[str, Json | None]) -> None:
        """None removes a record. One that does not arrive costs only some work done twice."""
        await self.state.update(
            {
                self._key(path): self._owner | {"path": path, "note": record} if record else None
                for path, record in records.items()
            }
        )

    def _key(self, path: str) -> str:
        return f"{self.kind}/{self.index}/{self.source}/{sha256(path.encode()).hexdigest()}"

    @property
    def _owner(self) -> Json:
        return {"kind": self.kind, "index": self.index, "source": self.source}


class Ledger:
    """The notes of one source, by path."""

    def __init__(self, state: StateIndex, index: str, source: str) -> None:
        self._records = SourceRecords(state, index, source, "file")

    async def read(self) -> dict[str, Note]:
        return {path: Note(**note) for path, note in (await self._records.read()).items()}

    async def update(self, notes: Mapping[str, Note | None]) -> None:
        """None removes a note."""
        await self._records.update(
            {path: note.model_dump() if note else None for path, note in notes.items()}
        )
