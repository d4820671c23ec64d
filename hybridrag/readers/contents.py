"""How a sync gets at the bytes of the files in a listing."""

import asyncio
import hashlib
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Protocol

from hybridrag.readers.model import File, Unreadable
from hybridrag.readers.reading import check_size
from hybridrag.runtime.heartbeat import beat


class Contents(Protocol):
    """A source whose files are elsewhere downloads each only when the sync has to read it."""

    async def version(self, file: File) -> str:
        """Changes whenever the file's bytes do. Empty if it cannot be read."""

    def at_hand(self, file: File) -> AbstractAsyncContextManager[None]:
        """Inside, the bytes are at the file's `location`. Raises Unreadable, or UnreadableForNow."""


class OnDisk:
    """Files that are on this machine already."""

    async def version(self, file: File) -> str:
        beat()
        return await asyncio.to_thread(_hash, file)

    def at_hand(self, file: File) -> AbstractAsyncContextManager[None]:
        return nullcontext()


ON_DISK = OnDisk()


def _hash(file: File) -> str:
    try:
        check_size(file)
        with file.location.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (Unreadable, OSError):
        return ""  # The parser then names the cause.
