"""`hybridrag up` with a warm cache: how soon it searches, how soon it follows a file, and its memory."""

import json
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx
import psutil

from bench.rig import Rig, timed
from bench.rows import Rows, bounded, compared, stated
from hybridrag_operator.workloads.local import opensearch
from hybridrag_operator.workloads.local.home import Home
from testkit.cache import install
from testkit.servers.local import Up
from testkit.servers.opensearch import OpenSearch, packaged_distribution
from testkit.servers.server import Server

DOCUMENTS = 1000
SAVES = 5


class Tuned(Server):
    """OpenSearch alone, as `hybridrag up` starts it."""

    poll_seconds = 0.02

    def command(self) -> list[str]:
        opensearch.configure(home := Home(self.state))
        home.prepare()
        return opensearch.command(home, f"{self.state}/socket")

    def environment(self) -> dict[str, str]:
        return opensearch.VARIABLES

    def probe(self) -> httpx.Response:
        with httpx.Client(transport=httpx.HTTPTransport(uds=f"{self.state}/socket", verify=False)) as client:
            return client.get(f"http://opensearch{OpenSearch.health_path}")


def _until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 1800
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def _saves(up: Up, folder: Path) -> list[float]:
    """Seconds from saving each of some files until a search finds it."""
    seconds: list[float] = []
    for _ in range(SAVES):
        time.sleep(3)
        word = f"word{secrets.token_hex(4)}"
        with timed(seconds):
            (folder / f"{word}.md").write_text(f"# Note\n\nThe password is {word}.\n")
            _until(lambda word=word: f"{word}.md" in (up.search(word) or ()))
    return seconds


def _watch_memory(up: Up, peaks: list[float]) -> None:
    """Resident memory, so pages that processes share count once for each."""
    while up.process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peaks.append(sum(process.memory_info().rss for process in up.processes()) / 2**20)
        time.sleep(0.5)


async def laptop(rig: Rig) -> Rows:
    install("opensearch", "bundle")
    stock, tuned, first, again, busy, idle, memory = [], [], [], [], [], [], []
    for _ in range(rig.rounds):
        for seconds, server in (
            (stock, OpenSearch(rig.folder(), home=packaged_distribution(), heap="1g", is_timed=True)),
            (tuned, Tuned(rig.folder())),
        ):
            with timed(seconds):
                server.start()
            server.kill()
        (folder := rig.folder()).mkdir()
        for document in rig.sample(DOCUMENTS)[1]:
            (folder / f"{document.id}.md").write_text(f"# {document.title}\n\n{document.body}\n")
        up = Up(rig.folder(), folder, "--no-llm")
        for seconds in (first, again):
            with timed(seconds):
                assert up.start().search(rig.queries[0])
            try:
                threading.Thread(target=_watch_memory, args=(up, memory), daemon=True).start()
                if seconds is first:
                    _until(lambda up=up: f"{DOCUMENTS:,} documents." in up.output)
                    busy += _saves(up, folder)
                    _until(lambda up=up: "Ready:" in up.output)
                    idle += _saves(up, folder)
                    assert json.loads(up.run("status", "--json").stdout)["repairs"] == 0
            finally:
                up.stop()
    yield compared(f"First search in a new folder of {DOCUMENTS:,} files", first, stock, "s", at_most=1.3)
    yield compared("The same, against OpenSearch alone as `up` tunes it", first, tuned, "s", at_most=1.3)
    yield compared("First search when it is started again", again, stock, "s", at_most=1.3)
    yield bounded("Until a saved file is found", idle, "s", 3)
    yield bounded("The same while the folder is being embedded", busy, "s", 3)
    yield stated("Their medians", f"{median(idle):.2g} s and {median(busy):.2g} s")
    yield bounded("Peak memory of all its processes", memory, "MiB", 2048)
