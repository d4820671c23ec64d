"""How a sync gets at the bytes of the files in a listing."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Protocol

from hybridrag.readers.model import File, Unreadable
from hybridrag.readers.reading import check_size
from hybridrag.runtime.heartbeat import beat


class Contents(Protocol):
    """Gives access to the files' bytes. A remote source downloads a file only when the sync reads it."""

    async def version(self, file: File) -> str:
        """Returns a text that changes whenever the file's bytes do, or "" if the file cannot be read."""

    def local_copy(self, file: File) -> AbstractAsyncContextManager[None]:
        """Keeps the bytes at the file's `location` during the block. Raises Unreadable if it cannot."""


Dates = Callable[[list[File]], Awaitable[dict[str, str]]]
"""Gives the day on which each of these files last changed, by path.

The next sync asks again about any that it leaves out. Give "" for a date that is not worth asking for again.
"""


async def no_dates(files: list[File]) -> dict[str, str]:
    return {}


class OnDisk:
    """Files that are on this machine already."""

    async def version(self, file: File) -> str:
        beat()
        return await asyncio.to_thread(_hash, file)

    def local_copy(self, file: File) -> AbstractAsyncContextManager[None]:
        return nullcontext()


ON_DISK = OnDisk()


def _hash(file: File) -> str:
    try:
        check_size(file)
        with file.location.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (Unreadable, OSError):
        return ""  # The parser then names the cause.
