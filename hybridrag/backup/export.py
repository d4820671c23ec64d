"""An index as JSON Lines that a sync restores."""

import json
from collections.abc import AsyncIterator

from hybridrag.readers.formats.records import EXPORT_FORMAT, EXPORT_KEY
from hybridrag.records import Entry
from hybridrag.sync.store import Store

_KEYS_PER_CALL = 256


async def export_lines(store: Store, entries: list[Entry], *, vectors: bool) -> AsyncIterator[bytes]:
    """In a fixed order, so that two exports can be compared."""
    keys = [entry.key for entry in sorted(entries, key=lambda entry: (entry.source, entry.id))]
    while keys:
        documents, taken = await store.read(keys[:_KEYS_PER_CALL], vectors)
        del keys[:taken]
        for document in documents:
            fields = document.model_dump(exclude_none=True, exclude={"extra"})
            record = {EXPORT_KEY: EXPORT_FORMAT} | fields | document.extra
            yield json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
