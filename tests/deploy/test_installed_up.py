"""`hybridrag up` from the wheel, with an empty cache, and not as root. The tests share one stack."""

import gzip
import json
import os
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from testkit.cache import ROOT
from testkit.cluster import eventually
from testkit.servers.local import Up
from testkit.servers.server import free_port

USER = 61234 if os.geteuid() == 0 else None
PAGES = ["deletion.md", "monitoring.md", "page.md"]


@pytest.fixture(scope="module")
def up(hybridrag, home):
    (manual := home / "user/Our Manual").mkdir(parents=True)
    for page in PAGES:
        shutil.copy(ROOT / "docs" / page, manual)
    if USER:
        # The environment's folders too, so that its bytecode is kept.
        for folder in [
            home / "user",
            manual,
            *(path for path in home.glob("venv/**") if not path.is_symlink()),
        ]:
            os.chown(folder, USER, USER)
    own = {"HOME": home / "user", "XDG_CACHE_HOME": home / "user/cache", "HF_HOME": home / "user/hub"}
    up = Up(home / "user", manual, program=hybridrag, user=USER, **own)
    up.manual = manual
    yield up
    up.kill()


def until(up, check):
    return eventually(check, lambda: up.output, timeout=240)


def data(up):
    return next(up.state.glob("data/hybridrag/stacks/Our_Manual-*"), None)


def status(up):
    return json.loads((data(up) / "resource.json").read_text())["status"]


def sockets(up):
    return Path(json.loads((data(up) / "run.json").read_text())["config"]["sockets"])


def are_gone(processes):
    _, alive = psutil.wait_procs(processes, timeout=5)
    return all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_with_no_network_the_first_run_says_so(up):
    nowhere = f"http://127.0.0.1:{free_port()}"
    ended = subprocess.run(up.command(), env=up.variables | {"HTTPS_PROXY": nowhere}, capture_output=True)
    assert ended.returncode == 1 and b"Traceback" not in ended.stderr
    assert b"could not be downloaded" in ended.stderr and b"The first run needs the network" in ended.stderr


def test_a_manual_is_searchable_through_the_page_and_mcp(up):
    up.start()
    assert "claude mcp add --transport http our-manual" in up.output and "No Ollama" in up.output
    assert until(up, lambda: up.search("Prometheus alerts"))[0] == "monitoring.md"
    for path, text in (("/", "<title>"), ("/page/main.js", "import")):
        assert text in httpx.get(up.url + path, trust_env=False).raise_for_status().text
    until(up, lambda: "Ready:" in up.output)
    assert status(up)["repairs"] == 0


def test_other_users_can_reach_only_a_port_that_wants_a_token(up):
    connections = [connection for one in up.processes() for connection in one.net_connections()]
    assert {c.laddr for c in connections if c.status in ("LISTEN", "NONE")} == {("127.0.0.1", up.port)}
    assert httpx.post(f"{up.url}/mcp", json={}, trust_env=False).status_code == 401
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (data(up), sockets(up))] == [0o700, 0o700]
    assert not [one for one in up.processes() if up.token in " ".join(one.cmdline())]


def test_it_follows_the_folder(up):
    (up.manual / "zoo.md").write_text("# Zoo\n\nThe aardvark is fed at noon.")
    eventually(lambda: up.search("aardvark")[0] == "zoo.md", timeout=60)
    (up.manual / "zoo.md").unlink()
    eventually(lambda: "zoo.md" not in up.search("aardvark"), timeout=60)


def test_commands_find_it_with_no_options(up):
    assert "monitoring.md" in up.run("search", "Prometheus alerts", "-k1").stdout
    assert "Source our-manual: 3 documents" in up.run("status").stdout
    up.run("export", "--vectors", "--output=all.jsonl.gz")
    records = list(map(json.loads, gzip.decompress((up.state / "all.jsonl.gz").read_bytes()).splitlines()))
    assert sorted(record["id"] for record in records) == PAGES and records[0]["passages"][0]["vector"]


def test_a_small_folder_may_be_emptied(up):
    for page in PAGES:
        (up.manual / page).rename(up.state / page)
    until(up, lambda: up.search("Prometheus alerts") == [])
    (up.state / "monitoring.md").rename(up.manual / "monitoring.md")
    until(up, lambda: up.search("Prometheus alerts") == ["monitoring.md"])


def test_a_second_up_and_a_port_in_use_are_refused(up):
    assert f"already up at {up.url}" in up.run("up", up.manual, "--port=0").stderr
    refusal = up.run("up", up.state / "cache", f"--port={up.port}").stderr
    assert f"Port {up.port} cannot be used: Address already in use" in refusal
    assert up.search("Prometheus")


def test_a_deleted_index_is_repaired(up):
    with httpx.Client(transport=httpx.HTTPTransport(uds=f"{sockets(up)}/opensearch.sock")) as opensearch:
        opensearch.delete(f"http://opensearch/{status(up)['indexes'][0]['serving']}").raise_for_status()
    until(up, lambda: "Repaired: Index" in up.output)
    until(up, lambda: "monitoring.md" in (up.search("Prometheus alerts") or ()))


def test_a_killed_opensearch_is_repaired(up):
    [java] = up.processes("org.opensearch.bootstrap.OpenSearch")
    java.kill()
    until(up, lambda: "Repaired: OpenSearch has stopped" in up.output)
    assert up.search("Prometheus alerts")[0] == "monitoring.md"


def test_a_killed_terminal_leaves_no_process_and_the_next_run_needs_no_network(up):
    processes, token = up.processes(), up.token
    up.process.kill()
    assert len(processes) > 4 and are_gone(processes)
    up.variables["HTTPS_PROXY"] = f"http://127.0.0.1:{free_port()}"
    assert up.start().token == token and up.search("Prometheus alerts")[0] == "monitoring.md"


def test_down_stops_it_and_deletes_only_its_data(up):
    processes, folder = up.processes(), sockets(up)
    assert "its data is deleted" in up.run("down", up.manual, "--delete-data").stdout
    assert up.process.wait() == 0 and are_gone(processes)
    assert not data(up) and not folder.exists()
    assert (up.manual / "monitoring.md").exists()
    socket.create_server(("127.0.0.1", up.port)).close()
