"""Limits on the documents that an index takes."""

import math
from itertools import islice

from opensearchpy import TransportError
from pydantic_core import to_json

from hybridrag.index.layout import MAX_PASSAGES, Embedder
from hybridrag.index.reader import IndexReader
from hybridrag.index.vectors import Record
from hybridrag.opensearch.replies import http_status
from hybridrag.records import Document

MAX_ID_BYTES = 512
MAX_BODY_CHARACTERS = 5_000_000
BYTES_PER_NUMBER = len("-0.1234,")
ALWAYS_FITS = 2**20
"""Every server is assumed to take a request of this many bytes."""
TOO_LARGE = "with its vectors it is too large for one request to OpenSearch. Split it"


def why_invalid(document: Document, embedder: Embedder) -> str | None:
    """Says why no index could take this document, or gives None."""
    try:
        to_json(document.record())
        id_bytes = len(document.id.encode())
    except ValueError:
        return "it holds half of a surrogate pair, which is not text"
    if not 0 < id_bytes <= MAX_ID_BYTES:
        return f"its id has {id_bytes} bytes; an id has 1 to {MAX_ID_BYTES}"
    if len(document.body) > MAX_BODY_CHARACTERS:
        return f"it has {len(document.body):,} characters; the limit is {MAX_BODY_CHARACTERS:,}. Split it"
    if len(document.body) > MAX_PASSAGES and any(islice(embedder.split(document.body), MAX_PASSAGES, None)):
        return f"it makes more than {MAX_PASSAGES:,} passages. Split it, or raise spec.retrieval.passageWords"
    return None


class RequestLimit:
    """The largest request that OpenSearch takes. The limit is the server's or a proxy's, so it is probed."""

    def __init__(self, index: IndexReader) -> None:
        self._index = index
        self._largest_taken, self._smallest_refused = ALWAYS_FITS, math.inf

    async def admits(self, record: Record) -> bool:
        """Whether OpenSearch would take the record once it has all its vectors."""
        if not (missing := sum("vector" not in passage for passage in record["passages"])):
            return True
        size = missing * (await self._index.meta()).dimension * BYTES_PER_NUMBER + len(to_json(record))
        if self._largest_taken < size < self._smallest_refused:
            harmless = b'{"query": {"match_none": {}}}'.rjust(size)
            try:
                await self._index.opensearch.count(index=self._index.name, body=harmless)
                self._largest_taken = size
            except TransportError as error:
                if http_status(error) != 413:
                    raise
                self._smallest_refused = size
        return size < self._smallest_refused
