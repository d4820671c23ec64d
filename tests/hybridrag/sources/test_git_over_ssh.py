"""Real OpenSSH at both ends. Under root, both run as a uid with no passwd entry, as the Job does."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

from testkit.samples import write
from testkit.servers.server import free_port
from testkit.servers.web import Repository

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
UID = os.getuid() or 54321
AS_USER = {} if os.getuid() else {"user": UID, "group": UID, "extra_groups": []}
FETCH = """
import asyncio, os, pathlib, sys, tempfile
from hybridrag.spec import Git, Network
from hybridrag.sources.git import Repository

async def fetch(url, known_hosts):
    if not os.getuid():
        os.setgid(54321), os.setuid(54321)
    values = {"ssh-privatekey": sys.stdin.read(), "known_hosts": known_hosts}
    with tempfile.TemporaryDirectory() as scratch:
        git = Git(url=url, secret={"name": "ssh"})
        repository = Repository(git, Network(), lambda key: values[key.key], pathlib.Path(scratch))
        await repository.check_out((await repository.commit())[1], "")
        print((repository.tree / "a.md").read_text())

asyncio.run(fetch(*sys.argv[1:]))
"""

pytestmark = pytest.mark.skipif(
    not (SSHD and any(Path("/usr/lib").glob("*/libnss_wrapper.so"))),
    reason="needs openssh-server and libnss-wrapper",
)


@pytest.fixture
def server():
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory() as name:
        home, port = Path(name), free_port()
        Repository(home / "docs").commit({"a.md": "Over SSH"})
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", home / key], check=True)
        settings = (
            f"ListenAddress 127.0.0.1:{port}\nHostKey {home}/host\nAuthorizedKeysFile {home}/user.pub\n"
        )
        write(home, {"passwd": f"git:x:{UID}:{UID}::{home}:/bin/sh\n", "group": f"git:x:{UID}:\n"})
        write(home, {"config": settings + "StrictModes no\nPidFile none\n"})
        subprocess.run(["chown", "-R", str(UID), home], check=True)
        names = {"NSS_WRAPPER_PASSWD": f"{home}/passwd", "NSS_WRAPPER_GROUP": f"{home}/group"}
        environment = names | {"LD_PRELOAD": "libnss_wrapper.so"}
        with subprocess.Popen([SSHD, "-D", "-f", home / "config"], env=environment, **AS_USER) as sshd:
            try:
                connect = Retrying(stop=stop_after_delay(30), wait=wait_fixed(0.05))
                connect(socket.create_connection, ("127.0.0.1", port)).close()
                yield home, port
            finally:
                sshd.terminate()


def fetch(home, port, host_key):
    # As pasted from Windows: CRLF, and no final newline.
    key = (home / "user").read_text().strip().replace("\n", "\r\n")
    known_hosts = f"[127.0.0.1]:{port} {(home / host_key).read_text()}"
    command = [sys.executable, "-c", FETCH, f"ssh://git@127.0.0.1:{port}{home}/docs", known_hosts]
    return subprocess.run(command, input=key, capture_output=True, text=True)


def test_ssh_fetches_from_a_known_host_and_no_other(server):
    known, stranger = fetch(*server, "host.pub"), fetch(*server, "user.pub")
    assert known.stdout == "Over SSH\n", known.stderr
    assert "Host key verification failed. Put the server's key" in stranger.stderr
