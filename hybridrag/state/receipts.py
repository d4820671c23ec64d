"""What each source's last sync did. The sync Job writes a receipt; the operator and the server read it."""

from collections.abc import Mapping
from typing import Any, Self

from opensearchpy import NotFoundError
from pydantic import Field

from hybridrag.spec import Model
from hybridrag.state.index import StateIndex

SKIPPED_IN_RECEIPT = 20
UNMENTIONED = (
    "No sync reported that id. The document may have another, be missing from its source, or be left out "
    "by the source's `include` or `exclude`."
)


class SkippedItem(Model):
    """A file or a record that a sync left out."""

    path: str
    """The file, or the record within it."""
    reason: str
    """Why it was not indexed."""


class _OfRequest(Model):
    request: str = Field(alias="fingerprint")
    """The sync that was asked for: its task's fingerprint, a hyphen, and its occasion."""

    def is_for(self, fingerprint: str) -> bool:
        return self.request.startswith(fingerprint)


class Success(_OfRequest):
    """A sync that ended well."""

    time: float
    revision: str | None = None


class Receipt(_OfRequest):
    """The result of one source's last sync."""

    index: str
    source: str
    started: float
    finished: float | None = None
    """None while the sync runs, and after it was killed."""
    written: int = 0
    deleted: int = 0
    documents: int = 0
    """How many records the source had in the index when the sync ended, well or not."""
    checksum: int | None = None
    """The sum of their hashes."""
    skipped: list[SkippedItem] = []
    """The first few files and records that could not be indexed."""
    skipped_count: int = 0
    trouble: str | None = None
    """Why the next sync cannot start."""
    error: str | None = None
    """Why the last sync that ended has failed."""
    shortfall: str | None = None
    """Why a sync that ended well has left the index behind its source."""
    success: Success | None = None
    """The last sync that ended well."""

    @property
    def problem(self) -> str | None:
        return self.trouble or self.error or self.shortfall

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def under(self, fingerprint: str) -> Self:
        """The receipt as it holds for a task. The problems of another spec of its source are left out."""
        return self if self.is_for(fingerprint) else self.changed(trouble=None, error=None, shortfall=None)

    async def save(self, state: StateIndex, skipped: list[SkippedItem] | None = None) -> None:
        """`skipped` is the whole list. If the receipt has no room for it, it gets a record of its own."""
        if skipped and self._overflows:
            items = {"items": [item.dump() for item in skipped]}
            await state.put(self._key("skipped"), self._owner("skipped") | items)
        await state.put(self._key("receipt"), self._owner("receipt") | {"receipt": self.dump()}, refresh=True)

    async def withdraw(self, state: StateIndex) -> None:
        """Takes back the last success. The source is then synced again, and the stack waits for that."""
        await self.changed(success=None, finished=None).save(state)

    @property
    def _overflows(self) -> bool:
        return self.skipped_count > len(self.skipped)

    def _key(self, kind: str) -> str:
        return f"{kind}/{self.index}/{self.source}"

    def _owner(self, kind: str) -> dict[str, object]:
        return {"kind": kind, "index": self.index, "source": self.source}


async def receipts(state: StateIndex) -> dict[tuple[str, str], Receipt]:
    """Every receipt, by index and source."""
    try:
        hits = (await state.query({"size": 2000, "query": state.where(kind="receipt")}))["hits"]["hits"]
    except NotFoundError:
        return {}
    stored = [Receipt.model_validate(hit["_source"]["receipt"], extra="ignore") for hit in hits]
    return {(receipt.index, receipt.source): receipt for receipt in stored}


async def skipped_by_source(state: StateIndex) -> dict[str, list[SkippedItem]]:
    """All that the last sync of each source left out."""
    found = (await receipts(state)).values()
    keys = [receipt._key("skipped") for receipt in found if receipt._overflows]
    whole = {
        key: [SkippedItem(**item) for item in record["items"]]
        async for key, record in state.records(keys, ["items"])
    }
    return {receipt.source: whole.get(receipt._key("skipped"), receipt.skipped) for receipt in found}


def why_absent(id: str, receipts: list[Receipt], skipped: Mapping[str, list[SkippedItem]]) -> list[str]:
    """Says why no document has this id, in a sentence or two for each source that knows something."""
    reported = [
        f'The source "{receipt.source}" left it out. {item.path}: {item.reason.rstrip(".")}.'
        for receipt in receipts
        for item in skipped.get(receipt.source, ())
        # The id may be that of the file, of a file in the folder, or of a record in the file.
        if id == item.path or id.startswith((f"{item.path.rstrip('/')}/", f"{item.path}#"))
    ]
    return reported or [*filter(None, map(_doubt, receipts)), UNMENTIONED]


def _doubt(receipt: Receipt) -> str | None:
    if receipt.problem:
        return f'The source "{receipt.source}" may be out of date. {receipt.problem}'
    return None if receipt.finished else f'The source "{receipt.source}" has not finished its sync.'
