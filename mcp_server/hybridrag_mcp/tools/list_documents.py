"""The tool `list_documents`."""

from typing import Annotated

from pydantic import Field

from hybridrag.filters import Filter
from hybridrag.index.reader import MAX_LISTED
from hybridrag.records import DocumentList
from hybridrag_mcp.tools.arguments import Index
from hybridrag_mcp.tools.base import StackTool


class ListDocuments(StackTool):
    name = "list_documents"
    title = "List documents"
    limit = 16

    async def call(
        self,
        *,
        index: Index = "",
        where: Filter,
        limit: Annotated[int, Field(description="How many documents to list", ge=1, le=MAX_LISTED)] = 50,
        cursor: Annotated[str, Field(description="The `next_cursor` of the page before")] = "",
        contains: Annotated[
            str,
            Field(
                description="Only documents whose text or title holds this, in any case and also across "
                "a line break. It is no pattern"
            ),
        ] = "",
    ) -> DocumentList:
        """List what is indexed: each document's id, title, source, path, link and date, without its text.

        Use it to see what the documents cover, or to find a `path` to search in. With `contains` it works
        like grep: it lists every document that holds a text, with the exact `total` and the matching `lines`.
        While `next_cursor` is not null, there are more.
        """
        return await self.view().collection(index).page(where, limit=limit, cursor=cursor, contains=contains)
