"""What the last sync learned about each file. A note counts only while the index agrees with it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

from opensearchpy import NotFoundError
from opensearchpy.helpers import async_scan
from pydantic import BaseModel

from hybridrag.api.client import Client
from hybridrag.readers.model import Problem, Skipped
from hybridrag.sync.receipts import state_alias
from hybridrag.values import Json

WHOLE_SOURCE = "/"
"""The path of the note about a source's revision. No file has it."""
GUARD = "/guard"
"""The path of a note that is there while the guard against mass deletes holds documents back."""
RESTORED = "/restored"
"""The path of a note that a person restored the source's documents. They stay even if the spec lacks it."""


class Note(BaseModel):
    """What a file was at its last sync, and what it gave."""

    input: str
    """Of the file's bytes and of every setting that shapes its documents."""
    output: str
    """Of the documents that the index held for it afterwards."""
    content: str | None = None
    """The version of the file that gave those documents."""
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
class Shelf:
    """Records of one kind that a source keeps in the state index, by name."""

    client: Client
    index: str
    source: str
    kind: str

    async def read(self) -> dict[str, Json]:
        opensearch, alias = self.client.opensearch, state_alias(self.client)
        query = {"bool": {"filter": [{"term": {name: value}} for name, value in self._owner.items()]}}
        with suppress(NotFoundError):
            await opensearch.indices.refresh(index=alias)
            return {
                hit["_source"]["path"]: hit["_source"]["note"]
                async for hit in async_scan(opensearch, {"query": query}, index=alias, raise_on_error=False)
            }
        return {}

    async def update(self, records: Mapping[str, Json | None]) -> None:
        """None removes a record. One that does not arrive costs only some work done twice."""
        lines: list[Json] = []
        for path, record in records.items():
            address = {"_id": f"{self.kind}/{self.index}/{self.source}/{sha256(path.encode()).hexdigest()}"}
            if record:
                lines += [{"index": address}, self._owner | {"path": path, "note": record}]
            else:
                lines.append({"delete": address})
        if lines:
            await self.client.opensearch.bulk(index=state_alias(self.client), body=lines, require_alias=True)

    @property
    def _owner(self) -> Json:
        return {"kind": self.kind, "index": self.index, "source": self.source}


@dataclass
class Ledger:
    """The notes of one source."""

    client: Client
    index: str
    source: str

    async def read(self) -> dict[str, Note]:
        return {path: Note(**note) for path, note in (await self._shelf.read()).items()}

    async def update(self, notes: Mapping[str, Note | None]) -> None:
        """None removes a note."""
        await self._shelf.update({path: note.model_dump() if note else None for path, note in notes.items()})

    @property
    def _shelf(self) -> Shelf:
        return Shelf(self.client, self.index, self.source, "file")


async def sources_on_record(client: Client, index: str) -> list[str]:
    """Those that have a receipt or a note for this index. Deleting a source deletes these too."""
    state = client.open(state_alias(client))
    await state.refresh()
    by_source = {"sources": {"terms": {"field": "source", "size": 2000}}}
    found = await state.query({"size": 0, "query": {"term": {"index": index}}, "aggs": by_source})
    return [bucket["key"] for bucket in found["aggregations"]["sources"]["buckets"]]
