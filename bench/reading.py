"""How fast a long PDF is read."""

import contextlib
import resource
import subprocess
import sys
import time

import psutil

from bench.rig import HYBRIDRAG, Rig, Skip, peak_mib
from bench.rows import Rows, bounded, compared

_BARE_TEXT = """
import sys, pypdfium2
for page in pypdfium2.PdfDocument(sys.argv[1]):
    print(page.get_textpage().get_text_range())
"""


def _run(*command: object) -> tuple[float, float, float]:
    """The whole command's seconds, its seconds of CPU, and its memory."""
    started, used, peak = time.perf_counter(), _cpu_seconds(), 0.0
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
        while process.returncode is None:
            with contextlib.suppress(subprocess.TimeoutExpired, OSError, psutil.NoSuchProcess):
                peak = max(peak, peak_mib(process.pid))
                process.wait(timeout=0.1)
    if process.returncode:
        raise RuntimeError("The file could not be read.")
    return time.perf_counter() - started, _cpu_seconds() - used, peak


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


async def reading(rig: Rig) -> Rows:
    if not rig.pdf:
        raise Skip("it needs --pdf")
    rounds = [
        (*_run(HYBRIDRAG, "read", rig.pdf), *_run(sys.executable, "-c", _BARE_TEXT, rig.pdf))
        for _ in range(rig.rounds)
    ]
    seconds, cpu, peaks, plain_seconds, plain_cpu, _ = map(list, zip(*rounds, strict=True))
    yield compared(f"Reading {rig.pdf.name}, against its bare text", seconds, plain_seconds, "s", at_most=2)
    yield compared("The CPU time of that", cpu, plain_cpu, "s", at_most=2)
    yield bounded("Peak memory of all its processes", peaks, "MiB", 512)
