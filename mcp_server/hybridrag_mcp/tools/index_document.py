"""The tool `index_document`."""

from typing import Annotated

from pydantic import BaseModel, Field

from hybridrag.currency.notices import notices_of
from hybridrag.errors import InvalidInput
from hybridrag.index.layout import Meta
from hybridrag.index.limits import MAX_ID_BYTES
from hybridrag.records import Document
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Id, Index, Metadata
from hybridrag_mcp.tools.base import StackTool, managed_by_source

MAX_BODY_CHARACTERS = 1_000_000


class Indexed(BaseModel):
    id: str
    index: str
    source: str
    replaced: bool = Field(description="Whether a document with this id was there before")


class IndexDocument(StackTool):
    """Writes one document of the source `api`, or of the caller's own."""

    name = "index_document"
    title = "Store a document"
    limit = 32
    capacity = 3_500_000
    """The unit is one number of a vector, which takes about 70 bytes until its document is stored."""
    patience = 300
    writes = True
    is_slow = True

    async def call(
        self,
        id: Id,
        title: Annotated[str, Field(description="The document's title", max_length=2000)],
        body: Annotated[str, Field(description="Its whole text", max_length=MAX_BODY_CHARACTERS)],
        index: Index = "",
        metadata: Metadata = {},  # noqa: B006
    ) -> Indexed:
        """Store a document, or replace the one stored under this id. It is searchable when this returns.

        Use it only when asked to save something. It cannot change documents that come from a source. Its date
        is `updated` in `metadata`.
        """
        log_documents([id])
        view = self.view()
        collection, source = view.collection(index), view.writable_sources(index)[0]
        log_documents(sources=[source])
        if not body.strip():
            raise InvalidInput("The body is empty. To remove a document, use delete_document.")
        if len(id.encode()) > MAX_ID_BYTES:
            raise InvalidInput(f"The id is longer than {MAX_ID_BYTES} bytes.")
        document = Document(id=id, title=title, body=body, source=source, metadata=metadata)
        document.updated, document.outdated, _ = notices_of(title, body, metadata)
        # In `api` the id becomes the record's key, so it could be the key of another source's record.
        replaced = [record async for record in collection.read([document.key])]
        for other in replaced or [found for found in await collection.find(id) if found.origin == "spec"]:
            if other.source != source or other.origin == "spec":
                raise managed_by_source(other, "Change it there, or choose another id.")
        # The vectors of the document that it replaces are read too, to be used again.
        meta = await collection.meta()
        async with self.budget.spend(sum(_numbers(one.body, meta) for one in [document, *replaced])):
            for rejection in await view.write(index, document):
                raise InvalidInput(f"The document was not stored: {rejection.reason}.")
        return Indexed(id=id, index=view.index_name(index), source=source, replaced=bool(replaced))


def _numbers(body: str, meta: Meta) -> int:
    """Estimates how many numbers a text's vectors have, without the cost of splitting it."""
    words = max(len(body.encode(errors="replace")) // 5, body.count(" ") + body.count("\n"))
    sections = sum(map(body.count, ("\n#", "\n==", "\n--", "\f")))
    return (words // meta.embedder.passage_words + sections) * meta.dimension
