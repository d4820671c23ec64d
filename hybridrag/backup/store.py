"""The backups of all stacks with one name, in a bucket or on a volume: `<stack>/<uid>/<backup>/<file>`."""

import asyncio
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore

from hybridrag.api.client import Client
from hybridrag.backup.manifest import FORMAT, Manifest, Part
from hybridrag.errors import HybridRagError, InvalidInput, Unavailable
from hybridrag.runtime.buckets import explained, open_bucket
from hybridrag.runtime.heartbeat import beat
from hybridrag.spec import Backup

MANIFEST = "backup.json"


class Damaged(HybridRagError):
    """The store gave a file of a backup, or said that it has none, and that is not what was written."""

    def __init__(self, backup: str, fault: str) -> None:
        super().__init__(f"Backup {backup} is damaged: {fault}.")


class BackupStore:
    """A bucket or a volume with backups. It reads any stack's folder, and changes only that of `uid`."""

    def __init__(self, client: Client, settings: Backup, uid: str, mount: Path) -> None:
        self.settings, self._stack, self._uid = settings, client.config.name, uid
        self._store: ObjectStore
        if bucket := settings.bucket:
            self._store = open_bucket(bucket, client.spec.network, client.secrets)
            return
        assert settings.volume
        folder = (mount / settings.volume.path.lstrip("/")).resolve()
        if not folder.is_relative_to(mount.resolve()):
            raise InvalidInput("backup.volume.path leads out of the volume. Name a folder inside it.")
        with self._explained():
            self._store = LocalStore(folder, automatic_cleanup=True, mkdir=True)

    async def manifests(self) -> tuple[list[Manifest], dict[str, str]]:
        """Returns the complete backups, newest first, and what is wrong with each that cannot be read."""
        found, damaged = [], {}
        for path in await self._paths(self._stack):
            if (
                path.count("/") == 3
                and path.endswith(f"/{MANIFEST}")
                and (text := await self._get(path)) is not None
            ):
                _, uid, name, _ = path.split("/")
                try:
                    found.append(_parsed(text, uid, name))
                except ValueError:
                    damaged[name] = str(
                        Damaged(name, f"its {MANIFEST} cannot be read, so only you can delete it")
                    )
        return sorted(found, key=lambda manifest: manifest.time, reverse=True), damaged

    async def read(self, uid: str, name: str, part: Part) -> bytes:
        content = await self._get(f"{self._stack}/{uid}/{name}/{part.path}")
        if content is None or sha256(content).hexdigest() != part.sha256:
            fault = "is missing" if content is None else "fails its checksum"
            raise Damaged(name, f"{part.path} {fault}")
        return content

    async def add_part(self, name: str, path: str, content: bytes, documents: int) -> Part:
        """Writes a part and reads it back, so that a store which loses or alters data is found out now."""
        part = Part(path=path, documents=documents, size=len(content), sha256=sha256(content).hexdigest())
        await self._put(f"{name}/{path}", content)
        await self.read(self._uid, name, part)
        return part

    async def complete(self, manifest: Manifest) -> None:
        await self._flush()
        content = manifest.model_dump_json(indent=1).encode()
        await self._put(f"{manifest.name}/{MANIFEST}", content)
        await self._flush()
        if await self._get(f"{self._stack}/{self._uid}/{manifest.name}/{MANIFEST}") != content:
            raise Damaged(manifest.name, f"its {MANIFEST} came back changed")

    async def delete_own(self, *, but: set[str]) -> None:
        """Deletes this stack's other backups. Manifests go first, so none looks whole when it is not."""
        paths = [
            path for path in await self._paths(f"{self._stack}/{self._uid}") if path.split("/")[2] not in but
        ]
        for path in sorted(paths, key=lambda path: not path.endswith(MANIFEST)):
            with self._explained():
                await asyncio.to_thread(self._store.delete, path)
            beat()

    async def _paths(self, folder: str) -> list[str]:
        with self._explained():
            return [entry["path"] for entry in await asyncio.to_thread(self._store.list(folder).collect)]

    async def _get(self, path: str) -> bytes | None:
        with self._explained():
            try:
                content = await asyncio.to_thread(lambda: bytes(self._store.get(path).bytes()))
            except FileNotFoundError:
                return None
        beat()
        return content

    async def _put(self, path: str, content: bytes) -> None:
        with self._explained():
            # A multipart upload that is cut short would stay in the bucket, unseen.
            put = partial(self._store.put, use_multipart=False)
            await asyncio.to_thread(put, f"{self._stack}/{self._uid}/{path}", content)

    async def _flush(self) -> None:
        if self.settings.volume:
            await asyncio.to_thread(os.sync)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        if self.settings.bucket:
            with explained(self.settings.bucket):
                yield
            return
        try:
            yield
        except (BaseError, OSError) as error:
            cause = str(error).partition("\n")[0][-200:]
            raise Unavailable(
                f"Backups in {self.settings.location} cannot be used: {cause}. "
                "Check that it has room, and that uid 1000 may write to it."
            ) from None


def _parsed(text: bytes, uid: str, name: str) -> Manifest:
    fields = json.loads(text)
    if isinstance(fields, dict) and isinstance(format := fields.get("format"), int) and format > FORMAT:
        raise InvalidInput(f"Backup {name} was made by a newer hybridrag. Upgrade the operator.")
    # By its place, so that a folder which was copied to another name still works.
    return Manifest.model_validate(fields, extra="ignore").model_copy(update={"uid": uid, "name": name})
