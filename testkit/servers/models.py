"""The stack's own model server, as its pods run it."""

import os
import sys
from pathlib import Path

from testkit.cache import CACHE, install
from testkit.servers.server import Server

PASSED_ON = ("HF_", "SSL_CERT_", "HYBRIDRAG_VAULT")


class ModelServer(Server):
    """`arguments` are those of `hybridrag serve-models`. With `core`, it runs only there."""

    health_path = "/healthz"

    def __init__(self, state, *arguments, core=None, **variables):
        super().__init__(state)
        self.arguments, self.core, self.variables = arguments, core, variables
        install("bundle")

    def command(self):
        pinned = [] if self.core is None else ["taskset", "--cpu-list", str(self.core)]
        program = Path(sys.executable).with_name("hybridrag")
        return [*pinned, program, "serve-models", f"--port={self.port}", *map(str, self.arguments)]

    def environment(self):
        own = {name: value for name, value in os.environ.items() if name.startswith(PASSED_ON)}
        return own | {"XDG_CACHE_HOME": str(CACHE.parent)} | self.variables
