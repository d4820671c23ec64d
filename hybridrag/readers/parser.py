"""Reads files in a child process, so that one that hangs, crashes or eats memory costs only itself."""

import asyncio
import json
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Self

from hybridrag.readers import limits, worker
from hybridrag.readers.model import Empty, FieldNames, File, Item, Parsed, Problem, Skipped, Withheld

_ITEMS: dict[str, type[Item]] = {kind.__name__: kind for kind in (Parsed, Problem, Skipped, Empty, Withheld)}


@dataclass
class Parser:
    """A child process that reads files. It starts with the first file, and again if a file ends it."""

    fields: FieldNames = field(default_factory=FieldNames)
    seconds: float = limits.PARSER_SECONDS
    memory_bytes: int = limits.PARSER_MEMORY_BYTES
    _process: Process | None = field(default=None, init=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.communicate()

    async def read(self, file: File) -> AsyncIterator[Item]:
        """Yields a file's items. The caller must take them all before it reads the next file."""
        process = self._process = self._process or await self._start()
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps([asdict(file), asdict(self.fields)], default=str).encode() + b"\n")
        while (line := await _line(process.stdout)).endswith(b"\n"):
            if (reply := json.loads(line)) is None:
                return
            yield _ITEMS[reply[0]](**reply[1])
        self._process = None
        yield Problem(file.path, self._cause_of_death(await process.wait()), transient=True)

    async def _start(self) -> Process:
        # -P keeps the working directory, which may be the user's documents, off the import path.
        command = [sys.executable, "-P", "-m", worker.__name__, str(self.seconds), str(self.memory_bytes)]
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE)

    def _cause_of_death(self, code: int) -> str:
        if code == -signal.SIGALRM:
            return f"was still being parsed after {self.seconds:g} seconds. Split it, or exclude it."
        if code in {worker.OUT_OF_MEMORY, -signal.SIGKILL}:
            limit = limits.in_mib(self.memory_bytes)
            return f"ran its parser out of memory (limit {limit}). Split it, or exclude it."
        return f"crashed its parser (exit status {code}). Save it again, or exclude it."


async def _line(stream: asyncio.StreamReader) -> bytes:
    """Reads a line of any length. Raising the stream's own limit would let it read that far ahead."""
    parts = []
    while True:
        try:
            parts.append(await stream.readuntil())
        except asyncio.LimitOverrunError as overrun:
            parts.append(await stream.readexactly(overrun.consumed))
        except asyncio.IncompleteReadError:
            return b""
        else:
            return b"".join(parts)
