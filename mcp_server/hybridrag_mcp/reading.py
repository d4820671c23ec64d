"""The tools that read. Their docstrings are what an assistant sees."""

from itertools import count
from typing import Annotated

from fastmcp import Context
from pydantic import BaseModel, Field, JsonValue

from hybridrag import answers
from hybridrag.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.records import Document, Filter, Results
from hybridrag_mcp import metrics
from hybridrag_mcp.arguments import Id, Index, K, MetadataFilter, Source, Sources
from hybridrag_mcp.calls import touched
from hybridrag_mcp.health import Health, health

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


def only(documents: list[Document]) -> Document:
    if len(documents) > 1:
        sources = ", ".join(sorted(document.source for document in documents))
        raise InvalidInput(f"Several sources have a document with this id: {sources}. Name one as `source`.")
    return documents[0]


class Reading:
    def __init__(self, client: Client) -> None:
        self.client = client

    async def hybrid_search(
        self,
        query: Annotated[str, Field(description="Keywords, an exact identifier or a question")],
        index: Index = "",
        k: K = 5,
        source: Sources = [],  # noqa: B006
        metadata: MetadataFilter = {},  # noqa: B006
    ) -> Results:
        """Find documents by keyword and by meaning at once, each with the passage that matches best.

        Start here: it is fast, and you can reason over the passages yourself. Then use get_document to read
        a whole document.
        """
        results = await self.client.collection(index).search(
            query, k, Filter(sources=source, metadata=metadata)
        )
        touched(hit.id for hit in results.hits)
        if results.warning and results.hits:
            metrics.KEYWORD_ONLY.inc()
        return results

    async def rag_query(
        self,
        context: Context,
        question: Annotated[str, Field(description="One question that can be understood on its own")],
        index: Index = "",
        k: K = 5,
        source: Sources = [],  # noqa: B006
        metadata: MetadataFilter = {},  # noqa: B006
    ) -> answers.Answer:
        """Have this server's own LLM answer a question from the documents, with citations.

        Use it when a finished answer is wanted; it can take most of a minute. To find or read documents, use
        hybrid_search. When `complete` is false, do not present the answer as settled.
        """
        steps = count(1)
        answer = await answers.answer(
            self.client,
            question,
            index=index,
            k=k,
            where=Filter(sources=source, metadata=metadata),
            progress=lambda message: context.report_progress(next(steps), message=message),
        )
        touched(hit.id for hit in answer.citations)
        metrics.count_answer(answer)
        return answer

    async def get_document(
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

    async def cluster_health(self) -> Health:
        """Show whether search and the models work, and each index with its sources and document counts.

        Use it to learn what can be searched, or why another tool fails.
        """
        return await health(self.client)
