"""A real S3 server."""

import json
import secrets

import httpx
from obstore.store import S3Store

from testkit.cache import program
from testkit.servers.server import Server, free_port

KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "a-key-for-tests"}
"""As a stack's Secret has them."""


class SeaweedFS(Server):
    """Only its S3 port listens on `host`."""

    health_path = "/status"

    def __init__(self, state, host="127.0.0.1"):
        super().__init__(state)
        self.host, self.url, self._filer = host, f"http://{host}:{self.port}", free_port()
        credentials = dict(zip(("accessKey", "secretKey"), KEYS.values(), strict=True))
        identity = {"name": "tester", "credentials": [credentials], "actions": ["Admin"]}
        (self.state / "s3.json").write_text(json.dumps({"identities": [identity]}))

    def command(self):
        options = {
            "dir": self.state,
            "ip": "127.0.0.1",
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 256,
            "master.peers": "none",
            "volume.max": 1000,
            "filer.port": self._filer,
            "filer.localSocket": self.state / "filer.sock",
            # Small objects stay in the filer's own store, since volumes take 15 s to appear.
            "filer.saveToFilerLimit": 65536,
            "s3": "true",
            "s3.config": self.state / "s3.json",
            "s3.ip.bind": self.host,
            "s3.port": self.port,
            "s3.port.iceberg": 0,
            "s3.localSocket": self.state / "s3.sock",
        }
        ports = [
            "master.port",
            "volume.port",
            *(f"{part}.port.grpc" for part in ("master", "volume", "filer", "s3")),
        ]
        options |= {name: free_port() for name in ports}
        return [program("weed"), "server", *(f"-{name}={value}" for name, value in options.items())]

    def bucket(self):
        """A new one: the `bucket` field of a spec, but for its Secret, and a store on it."""
        name = f"b{secrets.token_hex(4)}"
        httpx.post(f"http://127.0.0.1:{self._filer}/buckets/{name}/", trust_env=False).raise_for_status()
        store = S3Store(name, config=KEYS, endpoint=self.url, client_options={"allow_http": True})
        return {"url": f"s3://{name}", "endpoint": self.url}, store
