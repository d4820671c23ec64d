"""The tool `get_document`."""

from typing import Annotated

from pydantic import BaseModel, Field, JsonValue

from hybridrag.errors import InvalidInput
from hybridrag_mcp.access.calls import touched
from hybridrag_mcp.tools.arguments import Id, Index, Source
from hybridrag_mcp.tools.base import StackTool
from hybridrag_mcp.tools.documents import only

PAGE_CHARACTERS = 20_000


class DocumentPage(BaseModel):
    id: str
    title: str
    source: str
    path: str | None
    url: str | None
    revision: str | None
    metadata: dict[str, JsonValue]
    body: str = Field(description="The text from `offset` on")
    offset: int
    next_offset: int | None = Field(description="Where the text continues; null at its end")
    characters: int = Field(description="Length of the whole text")


class GetDocument(StackTool):
    """Reads one document, a page at a time."""

    name = "get_document"
    title = "Read a document"
    limit = 32

    async def call(
        self,
        id: Id,
        index: Index = "",
        source: Source = "",
        offset: Annotated[int, Field(description="The `next_offset` of the page before", ge=0)] = 0,
    ) -> DocumentPage:
        """Read a document by the id that a hit or a citation gave. A long one comes in pages.

        Use it when a passage is not enough. While `next_offset` is not null, there is more.
        """
        touched([id])
        if not (found := await self.client.collection(index).find(id, source)):
            raise InvalidInput(f"No document has the id {id[:200]!r}. Find ids with hybrid_search.")
        document = only(found)
        length, end = len(document.body), offset + PAGE_CHARACTERS
        if offset > length:
            raise InvalidInput(f"offset is past the end: the document has {length} characters.")
        return DocumentPage(
            **dict(document) | {"body": document.body[offset:end]},
            offset=offset,
            next_offset=end if end < length else None,
            characters=length,
        )
