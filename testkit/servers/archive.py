"""MiniLM-L12 as the ONNX archive that ML Commons registers by URL."""

import hashlib
import os
import sys
from pathlib import Path

from testkit.cache import CACHE, install
from testkit.servers.server import Server


def archive_file():
    if file := os.environ.get("MODEL_ARCHIVE"):
        return Path(file).resolve()
    install("archive")
    return CACHE / "minilm-l12.zip"


class ArchiveServer(Server):
    """Serves one file at `url`."""

    health_path = ""

    def __init__(self, state, file):
        super().__init__(state)
        (self.state / file.name).symlink_to(file)
        self.url += f"/{file.name}"
        with file.open("rb") as content:
            self.sha256 = hashlib.file_digest(content, "sha256").hexdigest()

    def command(self):
        return [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", self.state, str(self.port)]
