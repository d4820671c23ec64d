"""Shares the pages of a long PDF with a second process, since PDFium cannot be used from two threads."""

import multiprocessing
import os
import resource
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from hybridrag.readers import limits

T = TypeVar("T")

FROM_PAGES = 100
# With the parser's own, this must fit into the memory of a sync's Job.
_MEMORY_BYTES = 320 * limits.MIB


def in_halves(read: Callable[[range], list[T]], count: int) -> list[T]:
    pages = range(count)
    if count < FROM_PAGES or sys.platform != "linux":
        return read(pages)
    first, second = pages[: count // 2], pages[count // 2 :]
    receiver, sender = multiprocessing.Pipe(duplex=False)
    helper = multiprocessing.get_context("fork").Process(target=_help, args=(read, second, receiver, sender))
    helper.start()
    sender.close()
    try:
        own = read(first)
        with suppress(EOFError, OSError):
            return [*own, *receiver.recv()]
        return own + read(second)  # What stopped the helper is then reported in the usual way.
    finally:
        receiver.close()
        helper.kill()
        helper.join()


def _help(read: Callable[[range], object], pages: range, receiver: Connection, sender: Connection) -> None:
    """Runs in the second process. If the parser is killed, this must soon end and not hold its output."""
    with suppress(Exception):
        receiver.close()
        os.dup2(2, 1)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(limits.PARSER_SECONDS)
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
        sender.send(read(pages))
