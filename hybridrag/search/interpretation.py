"""Turns a request into the query that is searched for: its words put right, and its vector."""

import asyncio
import math
from dataclasses import replace
from functools import partial

from hybridrag.errors import ModelError
from hybridrag.index.languages import reads_query
from hybridrag.index.layout import Meta
from hybridrag.index.reader import IndexReader
from hybridrag.index.vectors import Embeds, Vector
from hybridrag.passages.embedded import embedded_query
from hybridrag.search.query import Query
from hybridrag.search.request import SearchRequest
from hybridrag.search.spelling import respelled

QUERY_TIMEOUT = 15


async def interpret(index: IndexReader, engine: Embeds, meta: Meta, request: SearchRequest) -> Query:
    """The vector is the mean of those of the phrasings that the model reads."""
    asked = Query.of(request)
    read = [text for text in asked.phrasings if reads_query(meta.embedder, text)]
    embed = partial(embed_queries, index.index_name, engine, meta)
    spelling = asyncio.create_task(respelled(index, meta, asked, index.filters(request.where)))
    try:
        vectors, query = await asyncio.gather(embed(read or asked.phrasings), spelling)
        if query.text != asked.text and asked.text in read:
            # The correction may be wrong, so the words as they were given count too.
            vectors += await embed([query.text])
    except ModelError as error:
        return replace(await spelling, fallback=str(error))
    return replace(query, vector=mean_of(vectors), keywords_lead=not read)


async def embed_queries(index: str, engine: Embeds, meta: Meta, texts: list[str]) -> list[Vector]:
    embedder = meta.embedder
    texts = [embedded_query(embedder.before_query, text, embedder.passage_words) for text in texts]
    vectors = await engine.embed(index, embedder, texts, QUERY_TIMEOUT)
    if len(vectors[0]) != meta.dimension:
        raise ModelError(
            f'The model "{embedder.model}" now gives {len(vectors[0])} dimensions; '
            f"the index has {meta.dimension}."
        )
    return vectors


def unit(vector: Vector) -> Vector:
    length = math.hypot(*vector) or 1
    return [number / length for number in vector]


def mean_of(vectors: list[Vector]) -> Vector:
    """Each vector counts the same, whatever its length."""
    return [sum(numbers) / len(vectors) for numbers in zip(*map(unit, vectors), strict=True)]
