"""The folder in which a local stack keeps its data, and by which other commands find it."""

import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import in_folder
from hybridrag.spec import KeyReference, Model
from hybridrag.values import fingerprint
from hybridrag_operator.api.resource import Resource

LEAST_FREE = 300 * 10**6
"""Bytes. With less, OpenSearch might be unable to finish a write."""


class Run(Model):
    """The last `hybridrag up` of a stack."""

    target: Path
    """The folder or the manifest that it was given."""
    port: int
    config: Config


@dataclass(frozen=True)
class Home:
    """Only its owner can enter it."""

    path: Path

    @classmethod
    def of(cls, target: Path) -> Self:
        readable = re.sub(r"[^-\w]", "_", target.resolve().name, flags=re.ASCII)[:40]
        return cls(_stacks() / f"{readable}-{fingerprint(str(target.resolve()))}")

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(file.parent) for file in sorted(_stacks().glob("*/run.json"))]

    @property
    def secrets(self) -> Path:
        return self.path / "secrets"

    @property
    def scratch(self) -> Path:
        return self.path / "tmp"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    def secret(self, reference: KeyReference) -> str:
        return in_folder(self.secrets, reference)

    def run(self) -> Run | None:
        text = self._read("run.json")
        return Run.model_validate_json(text, extra="ignore") if text else None

    def resource(self) -> Resource | None:
        text = self._read("resource.json")
        return json.loads(text) if text else None

    def _read(self, name: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self.path / name).read_text()
        return None

    def is_running(self) -> bool:
        try:
            with (self.path / "lock").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True
        return False

    def holder(self) -> int | None:
        """The id of the process that runs the stack, if one does."""
        return int(self._read("lock") or 0) or None if self.is_running() else None

    def require_down(self) -> None:
        if self.is_running():
            where = f" at {run.config.mcp_url}" if (run := self.run()) else ""
            raise InvalidInput(f"This stack is already up{where}. `hybridrag down` stops it.")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps every other process from running or deleting the stack."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        self.path.chmod(0o700)
        with (self.path / "lock").open("ab", buffering=0) as lock:
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                self.require_down()  # Otherwise `is_running` held the lock, for a moment.
            lock.truncate(0)
            with suppress(OSError):  # A full disk must not prevent deleting the data.
                lock.write(b"%d" % os.getpid())
            shutil.rmtree(self.scratch, ignore_errors=True)
            yield

    def lack_of_room(self) -> str | None:
        if shutil.disk_usage(self.path).free >= LEAST_FREE:
            return None
        return (
            f"The disk of {self.path} is full: less than {LEAST_FREE // 10**6} MB is free. Free some space."
        )

    def prepare(self) -> None:
        if lack := self.lack_of_room():
            raise Unavailable(f"{lack} Nothing was changed.")
        for folder in (self.secrets, self.scratch, self.logs):
            folder.mkdir(exist_ok=True)


def write_whole(file: Path, content: bytes) -> None:
    """A reader sees the old content or the new, even if the disk is full."""
    file.parent.mkdir(parents=True, exist_ok=True)
    (unfinished := file.with_name(f".{file.name}")).write_bytes(content)
    unfinished.replace(file)


def _stacks() -> Path:
    return user_data_path("hybridrag") / "stacks"
