"""Child processes that cannot outlive this one."""

import asyncio
import os
import re
import signal
import sys
from asyncio import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Kills its process group when its input ends. That happens however this process ends, even by SIGKILL."""
STOP_SECONDS = 8
LARGEST_LOG = 5 * 2**20


def python(module: str, *arguments: str) -> list[str]:
    # -P keeps the working directory off the import path.
    return [sys.executable, "-P", "-m", module, *arguments]


class Process:
    """A program in a process group of its own. When it ends, so does all that it started."""

    def __init__(self, child: subprocess.Process, guard: subprocess.Process, log: Path, start: int) -> None:
        """Its output begins at `start` in the log."""
        self._child, self._guard, self.log, self._log_start = child, guard, log, start
        self.ended = asyncio.create_task(self._clear_up())

    @classmethod
    async def start(
        cls, command: Sequence[str], log: Path, variables: Mapping[str, str], *, fds: Sequence[int] = ()
    ) -> Self:
        trim(log)
        guard = await asyncio.create_subprocess_exec(*GUARD, stdin=subprocess.PIPE, process_group=0)
        try:
            with log.open("ab") as output:
                start = output.tell()
                child = await asyncio.create_subprocess_exec(
                    *command,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    cwd=log.parent,
                    env={**os.environ, **variables},
                    pass_fds=fds,
                    process_group=guard.pid,
                )
        except BaseException:
            await guard.communicate(b"\n")
            raise
        return cls(child, guard, log, start)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def code(self) -> int | None:
        """Its exit status, or None while it runs."""
        return self.ended.result() if self.ended.done() else None

    def tell(self, line: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(f"{line}\n".encode())

    async def _clear_up(self) -> int:
        code = await self._child.wait()
        self.kill()
        await self._guard.wait()
        return code

    def kill(self) -> None:
        if self._guard.returncode is None or self._child.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)

    async def stop(self) -> None:
        with suppress(ProcessLookupError):
            self._child.terminate()
        try:
            await asyncio.wait([self.ended], timeout=STOP_SECONDS)
        finally:
            self.kill()
        await asyncio.wait([self.ended])

    def last_line(self) -> str:
        """The last line of its output that is not indented, as a stack trace's frames are."""
        with suppress(OSError), self.log.open("rb") as file:
            file.seek(max(self._log_start, self.log.stat().st_size - 20_000))
            lines = re.findall(r"^(?!Traceback)\S.*", file.read().decode(errors="replace"), re.MULTILINE)
            return str(lines[-1]).removeprefix("hybridrag: ")[:600] if lines else ""
        return ""

    def how_it_ended(self) -> str:
        if self.code and self.code < 0:
            return f"It was killed by signal {-self.code}."
        return f"{self.last_line().rstrip('.') or 'It gave no reason'}. Its log is {self.log}."


def trim(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > LARGEST_LOG:
            os.truncate(log, 0)
