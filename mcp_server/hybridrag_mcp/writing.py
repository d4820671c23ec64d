"""The tools that write. Their docstrings are what an assistant sees."""

from typing import Annotated

from pydantic import BaseModel, Field

from hybridrag.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.records import Document
from hybridrag.spec import API
from hybridrag.writer import MAX_ID_BYTES
from hybridrag_mcp.arguments import Id, Index, Metadata, Source
from hybridrag_mcp.calls import touched
from hybridrag_mcp.reading import only

PATIENCE = 20
"""Seconds of retrying: long enough for an alias swap, and well short of a client's timeout."""
MAX_BODY_CHARACTERS = 1_000_000


class Indexed(BaseModel):
    id: str
    index: str
    source: str
    replaced: bool = Field(description="Whether a document with this id was there before")


class Deleted(BaseModel):
    id: str
    index: str
    deleted: bool = Field(description="False when there was no such document")


def _managed(document: Document, cure: str) -> InvalidInput:
    return InvalidInput(f'The document {document.id!r} belongs to the source "{document.source}". {cure}')


class Writing:
    def __init__(self, client: Client) -> None:
        self.client = client

    async def index_document(
        self,
        id: Id,
        title: Annotated[str, Field(description="The document's title", max_length=2000)],
        body: Annotated[str, Field(description="Its whole text", max_length=MAX_BODY_CHARACTERS)],
        index: Index = "",
        metadata: Metadata = {},  # noqa: B006
    ) -> Indexed:
        """Store a document, or replace the one stored under this id. It is searchable when this returns.

        Use it only when asked to save something. It cannot change documents that come from a source.
        """
        touched([id])
        collection = self.client.collection(index)
        if not body.strip():
            raise InvalidInput("The body is empty. To remove a document, use delete_document.")
        if len(id.encode()) > MAX_ID_BYTES:
            raise InvalidInput(f"The id is longer than {MAX_ID_BYTES} bytes.")
        document = Document(id=id, title=title, body=body, metadata=metadata)
        # The id becomes the record's key, so it could be the key of another source's record.
        replaced = [record async for record in collection.read([document.key])]
        for other in replaced or [found for found in await collection.find(id) if found.origin == "spec"]:
            if other.source != API or other.origin == "spec":
                raise _managed(other, "Change it there, or choose another id.")
        for rejection in await collection.write([document], patience=PATIENCE):
            raise InvalidInput(f"The document was not stored: {rejection.reason}.")
        return Indexed(id=id, index=self._name(index), source=API, replaced=bool(replaced))

    async def delete_document(self, id: Id, index: Index = "", source: Source = "") -> Deleted:
        """Delete one document for good.

        Use it only when asked to. It cannot delete documents that the stack keeps in sync with a source.
        """
        touched([id])
        collection = self.client.collection(index)
        if found := await collection.find(id, source):
            document = only(found)
            if document.origin == "spec":
                raise _managed(document, "Remove it there: the next sync would bring it back.")
            await collection.delete([document.key], patience=PATIENCE)
        return Deleted(id=id, index=self._name(index), deleted=bool(found))

    def _name(self, index: str) -> str:
        return index or self.client.spec.index_names[0]
