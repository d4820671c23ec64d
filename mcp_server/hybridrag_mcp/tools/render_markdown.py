"""The tool `render_markdown`, for the page."""

import asyncio
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, Field

from hybridrag.errors import InvalidInput
from hybridrag.search.request import MAX_QUERY_CHARACTERS
from hybridrag_mcp.page.markup import rendered
from hybridrag_mcp.tools.base import PageTool

MAX_CHARACTERS = 200_000


class Text(BaseModel):
    markdown: str
    quote: str = ""


class Trees(BaseModel):
    trees: list[dict[str, Any]]


class RenderMarkdown(PageTool):
    """Lets the page show Markdown by the parser that split it, with no parser of its own."""

    name = "render_markdown"
    title = "Render Markdown"
    limit = 16

    async def call(
        self,
        texts: Annotated[list[Text], Field(max_length=1000)],
        query: Annotated[str, Field(max_length=MAX_QUERY_CHARACTERS)] = "",
    ) -> Trees:
        """Give each text as a tree of elements, with its quote or the query's words marked."""
        if sum(len(text.markdown) for text in texts) > MAX_CHARACTERS:
            raise InvalidInput(f"The texts have more than the limit of {MAX_CHARACTERS:,} characters.")
        return await asyncio.to_thread(_trees, texts, query)


def _trees(texts: list[Text], query: str) -> Trees:
    return Trees(trees=[asdict(rendered(text.markdown, query=query, quote=text.quote)) for text in texts])
