"""The tool `get_document`."""

import asyncio
from typing import Annotated

from pydantic import BaseModel, Field, JsonValue

from hybridrag.errors import InvalidInput
from hybridrag.passages.markdown import Section
from hybridrag.passages.outline import outline_of, page_named, section_named
from hybridrag.passages.passage import link_into
from hybridrag.records import Outdated, Updated
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Id, Index, Source
from hybridrag_mcp.tools.base import StackTool, single_match

PAGE_CHARACTERS = 20_000
MAX_LENGTH = 100_000
MAX_OUTLINE = 300


class OutlineEntry(BaseModel):
    heading: str = Field(description="Pass it as `section` to read this part")
    offset: int
    characters: int = Field(description="Its length, with its subsections")
    url: str | None


class DocumentPage(BaseModel):
    id: str
    title: str
    source: str
    path: str | None
    url: str | None
    revision: str | None
    updated: Updated
    outdated: Outdated = False
    metadata: dict[str, JsonValue]
    body: str = Field(description="The text from `offset` on; empty when the outline was asked for")
    offset: int
    next_offset: int | None = Field(
        description="Where the text, the section or the outline continues; null at its end"
    )
    characters: int = Field(description="Length of the whole text")
    outline: list[OutlineEntry] | None = None


class GetDocument(StackTool):
    name = "get_document"
    title = "Read a document"
    limit = 32
    capacity = 5_000_000
    """The unit is a character that is parsed for headings."""

    async def call(
        self,
        id: Id,
        index: Index = "",
        source: Source = "",
        offset: Annotated[
            int, Field(description="A passage's `offset`, or the `next_offset` of the page before", ge=0)
        ] = 0,
        length: Annotated[
            int, Field(description="Most characters to return", ge=1, le=MAX_LENGTH)
        ] = PAGE_CHARACTERS,
        section: Annotated[
            str,
            Field(description="Read only this: a passage's `heading`, a title, an #anchor or #page=3"),
        ] = "",
        outline: Annotated[bool, Field(description="Return the headings in place of the text")] = False,
    ) -> DocumentPage:
        """Read a document, or a part of it, by the id that a hit or a citation gave.

        Use it when a passage is not enough: pass its `offset` with a `length` to read on, or its `heading` as
        `section`. While `next_offset` is not null, there is more.
        """
        log_documents([id])
        if not (found := await self.view().collection(index).find(id, source)):
            raise InvalidInput(f"No document has the id {id[:200]!r}. It may have moved: search for it.")
        document = single_match(found)
        characters = end = len(document.body)
        if offset > characters:
            raise InvalidInput(f"offset is past the end: the document has {characters} characters.")
        chapters = []
        if section or outline:
            async with self.budget.spend(characters):
                chapters = await asyncio.to_thread(outline_of, document.body)
        if section:
            chapter = page_named(document.body, section) or section_named(chapters, section, offset)
            offset, end = max(offset, chapter.start), chapter.end
            if offset >= end:
                raise InvalidInput(f"offset is past the end of that section, which is at {end}.")
        page = DocumentPage(
            **dict(document) | {"body": document.body[offset : min(offset + length, end)]},
            offset=offset,
            next_offset=offset + length if offset + length < end else None,
            characters=characters,
        )
        return _with_outline(page, [c for c in chapters if offset <= c.start < end]) if outline else page


def _with_outline(page: DocumentPage, chapters: list[Section]) -> DocumentPage:
    entries = [
        OutlineEntry(
            heading=chapter.heading,
            offset=chapter.start,
            characters=chapter.end - chapter.start,
            url=link_into(page.url, chapter.anchor),
        )
        for chapter in chapters[:MAX_OUTLINE]
    ]
    next_offset = chapters[MAX_OUTLINE].start if len(chapters) > MAX_OUTLINE else None
    return page.model_copy(update={"body": "", "outline": entries, "next_offset": next_offset})
