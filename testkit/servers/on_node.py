"""Servers in the network of the `node` route, where pods find them. They outlast any namespace."""

import os
import secrets

import pytest

from testkit.cache import CACHE, ROOT, program
from testkit.servers.seaweedfs import KEYS, SeaweedFS
from testkit.servers.server import Server

HOST = "http://host.docker.internal"
ON_NODE = [ROOT / "dev/node/ctl", "run"]


class OnNode(Server):
    """`address` is for pods."""

    def __init__(self, cluster, state, **options):
        if cluster.route != "node":
            pytest.skip("its servers run on the `node` route only")
        super().__init__(state, **options)
        self.cluster, self.address = cluster, f"{HOST}:{self.port}"

    def command(self):
        return [*ON_NODE, *super().command()]

    def environment(self):
        return self.cluster.environment | {"HOME": os.environ["HOME"]}

    def is_ready(self):
        connect = [CACHE / "runtime/busybox", "nc", "127.0.0.1", str(self.port), "-e", "true"]
        return not self.cluster.run(*ON_NODE, *connect, check=False).returncode


class S3OnNode(OnNode, SeaweedFS):
    def __init__(self, cluster, state):
        super().__init__(cluster, state, host="0.0.0.0")

    def rclone(self, *arguments):
        """In its arguments, `:s3:` is this server."""
        login = {
            "RCLONE_S3_PROVIDER": "SeaweedFS",
            "RCLONE_S3_ENDPOINT": self.url,
            "RCLONE_S3_ENV_AUTH": "true",
        }
        return self.cluster.run(*ON_NODE, program("rclone"), *arguments, **login, **KEYS).stdout

    def new_bucket(self, namespace):
        """Its name for rclone, and the `bucket` field of a spec in this namespace."""
        name = f"b{secrets.token_hex(4)}"
        self.rclone("mkdir", f":s3:{name}")
        namespace.put_secret("s3", KEYS)
        return f":s3:{name}", {"url": f"s3://{name}", "endpoint": self.address, "secret": {"name": "s3"}}


class _WebDav(Server):
    user, password = "search", "a-password-for-tests"

    def command(self):
        (self.state / "files").mkdir(exist_ok=True)
        options = [
            f"--addr=:{self.port}",
            f"--user={self.user}",
            f"--pass={self.password}",
            "--dir-cache-time=0",
        ]
        return [program("rclone"), "serve", "webdav", self.state / "files", *options]


class WebDavOnNode(OnNode, _WebDav):
    """Serves the folder `files` in its state."""
