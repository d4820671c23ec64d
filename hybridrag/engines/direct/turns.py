"""Keeps a sync from standing in the way of queries, at a server that embeds one text at a time."""

import asyncio
from collections.abc import Awaitable, Callable

from hybridrag.index.vectors import Vector

TURN_SECONDS = 0.08


class Turns:
    """Makes one call at a time, each of as many texts as the server embeds in one turn.

    A query waits behind every text that the server has been given. On a CPU, a turn is one text. A GPU gets
    more, since it would spend most of its time on the calls themselves.
    """

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._texts = 1

    async def take(
        self, embed: Callable[[list[str]], Awaitable[list[Vector]]], texts: list[str]
    ) -> list[Vector]:
        now = asyncio.get_running_loop().time
        vectors: list[Vector] = []
        while rest := texts[len(vectors) :]:
            async with self._turn:
                some, started = rest[: self._texts], now()
                vectors += await embed(some)
                seconds_each = max(now() - started, 0.001) / len(some)
                self._texts = max(int(TURN_SECONDS / seconds_each), 1)
        return vectors
