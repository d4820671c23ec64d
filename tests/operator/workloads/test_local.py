"""The local platform's processes, with small programs in place of the servers."""

import asyncio
import socket
import sys
from dataclasses import replace

import psutil
import pytest

from hybridrag.errors import Unavailable
from hybridrag.runtime.config import Config
from hybridrag_operator.findings import Cause
from hybridrag_operator.workloads.local import home, opensearch, servers
from hybridrag_operator.workloads.local.processes import Process
from hybridrag_operator.workloads.platform import OpenSearch
from testkit.samples import write

ANSWERS = """
import socket, sys
server = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
while caller := server.accept()[0]:
    caller.recv(1000), caller.send(b"HTTP/1.0 200 OK\\r\\n\\r\\n"), caller.close()
"""


@pytest.fixture
async def node(tmp_path, tmp_path_factory, monkeypatch):
    """`await node.findings()` observes a stand-in for OpenSearch, which runs `node.script`."""
    (own := home.Home(tmp_path)).prepare()
    config = Config(name="a", namespace="b", spec={"opensearch": {"security": {"enabled": False}}})
    config = config.model_copy(update={"sockets": str(tmp_path_factory.mktemp("s"))})
    with socket.socket() as port:
        kept = servers.Servers(own, port, lambda: None)
        node = kept.by_name["opensearch"]

        async def findings():
            return [finding async for finding in kept.keep(config, OpenSearch({}, is_settled=True))]

        node.findings, node.script = findings, ANSWERS
        monkeypatch.setattr(opensearch, "command", lambda _, path: [sys.executable, "-c", node.script, path])
        yield node
        await kept.stop()


async def mend(node):
    [drift] = await node.findings()
    await next(iter(drift.remedies.values()))()
    assert not await node.findings()
    return drift


async def test_a_full_disk_is_named_and_opensearch_is_restarted_once_there_is_room(node, monkeypatch):
    await mend(node)
    before = node.process.pid
    with monkeypatch.context() as full:
        full.setattr(home, "LEAST_FREE", 2**60)
        [waiting] = await node.findings()
        assert "is full" in waiting.message and node.is_alive
    assert (await mend(node)).problem == "had a full disk" and node.process.pid != before


async def test_a_server_that_hangs_is_restarted(node, monkeypatch):
    await mend(node)
    monkeypatch.setattr(servers, "PROBE_SECONDS", 0.3)
    monkeypatch.setattr("hybridrag_operator.workloads.local.processes.STOP_SECONDS", 0.1)
    psutil.Process(node.process.pid).suspend()
    assert not await node.findings()
    monkeypatch.setattr(servers, "SILENCE", 0)
    assert (await mend(node)).cause is Cause.DAMAGE


async def test_a_server_that_cannot_start_gives_its_last_words(node):
    node.script = "raise SystemExit('hybridrag: The model is missing.')"
    with pytest.raises(Unavailable, match=r"ended as it started\. The model is missing\. Its log is"):
        await mend(node)
    node.script = ANSWERS
    await mend(node)
    assert node.failure is None


async def test_a_server_goes_on_serving_until_its_successor_answers(node):
    await mend(node)
    old, failing = node.process, replace(node.program, command=["false"])
    with pytest.raises(Unavailable):
        await (await node.drift(failing, overlaps=True)).remedies["restart it"]()
    assert node.process is old and not await node.findings() and not node.failure

    await (await node.drift(replace(node.program, variables={}), overlaps=True)).remedies["restart it"]()
    assert old.code and await node.program.answers()


async def test_what_a_killed_node_left_in_its_configuration_is_removed(node, tmp_path):
    write(tmp_path, {"opensearch/config/opensearch.keystore.tmp": ""})
    await mend(node)
    assert {file.suffix for file in (tmp_path / "opensearch/config").iterdir()} == {".yml", ".properties"}


async def test_what_a_program_started_ends_with_it(tmp_path):
    process = await Process.start(["sh", "-c", "sleep 600 & echo $!"], tmp_path / "log", {})
    assert await process.ended == 0
    async with asyncio.timeout(30):
        while psutil.pid_exists(pid := int(process.last_line())) and psutil.Process(pid).status() != "zombie":
            await asyncio.sleep(0.05)
