"""`hybridrag up`, as a user runs it."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from testkit.servers.server import Server

ADDRESS = re.compile(r"http://127\.0\.0\.1:\d+/#token=(\S+)")


class Up(Server):
    """It is ready once it has printed the page's address. Its data is under `state`."""

    poll_seconds = 0.02

    def __init__(self, state, *arguments, program=None, user=None, **variables):
        super().__init__(state)
        self.arguments, self.user = arguments, user
        self.program = program or Path(sys.executable).with_name("hybridrag")
        own = {"XDG_DATA_HOME": self.state / "data", "OLLAMA_HOST": self.url}
        self.variables = os.environ | {name: str(value) for name, value in (own | variables).items()}

    def _as_user(self, *arguments):
        user = ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--clear-groups"]
        return [*(user if self.user else ()), self.program, *arguments]

    def command(self):
        return self._as_user("up", *self.arguments, f"--port={self.port}")

    def environment(self):
        return self.variables

    def start(self, wait=True):
        self.log.write_text("")
        return super().start(wait)

    @property
    def output(self):
        return self.log.read_text()

    def is_ready(self):
        return ADDRESS.search(self.output)

    @property
    def token(self):
        return ADDRESS.search(self.output)[1]

    def run(self, *arguments):
        """Runs another command of the same user."""
        command = self._as_user(*arguments)
        return subprocess.run(command, env=self.variables, cwd=self.state, capture_output=True, text=True)

    def search(self, query):
        """The ids of the hits, through MCP. None if the search failed."""
        call = {"name": "hybrid_search", "arguments": {"query": query}}
        reply = self._http.post(
            f"{self.url}/mcp",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
            headers={
                "Authorization": f"Bearer {self.token}",
                "Accept": "application/json, text/event-stream",
            },
        )
        found = json.loads(reply.raise_for_status().text.rpartition("data: ")[2])["result"]
        return None if found.get("isError") else [hit["id"] for hit in found["structuredContent"]["hits"]]

    _http = httpx.Client(trust_env=False, timeout=60)

    def processes(self, *words):
        """It and its descendants, or those of them that have these words in their command."""
        own, found = psutil.Process(self.process.pid), []
        for process in [own, *own.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                found += [process] if set(words) <= set(process.cmdline()) else []
        return found
