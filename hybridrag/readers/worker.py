"""The parser process: each line of input is a request, answered by a line for each item, then null."""

import gc
import json
import os
import resource
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hybridrag.readers.model import FieldNames, File, Item, Problem
from hybridrag.readers.reading import read_file

OUT_OF_MEMORY = 3


def main(seconds: float, memory_bytes: int) -> None:
    # Ctrl-C and a closed pipe are for the parent to report.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    gc.set_threshold(100_000)  # A reader makes millions of small objects, and hardly a cycle.
    for line in sys.stdin:
        file, fields = json.loads(line)
        items = _guarded(File(**file | {"location": Path(file["location"])}), FieldNames(**fields))
        while True:
            # SIGALRM's default action ends the process even inside C code, and even with the parent gone.
            # The clock stops while the parent is busy with the last item.
            signal.setitimer(signal.ITIMER_REAL, seconds)
            item = next(items, None)
            signal.setitimer(signal.ITIMER_REAL, 0)
            print(json.dumps(item and [type(item).__name__, vars(item)]), flush=True)
            if item is None:
                break


def _guarded(file: File, fields: FieldNames) -> Iterator[Item]:
    try:
        yield from read_file(file, fields)
    except MemoryError:
        raise
    except Exception as error:
        yield Problem(
            file.path, f"could not be parsed ({type(error).__name__}: {error!s:.200}). Save it again."
        )


if __name__ == "__main__":
    try:
        main(float(sys.argv[1]), int(sys.argv[2]))
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
