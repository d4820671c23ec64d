"""The source kind `bucket`. An object is downloaded when it has changed, and removed once it is read."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hybridrag.documents import limits
from hybridrag.documents.model import File, Skipped, Unreadable
from hybridrag.documents.reading import check_size
from hybridrag.documents.walk import listed, listing_of
from hybridrag.errors import InvalidInput
from hybridrag.runtime.pulse import beat
from hybridrag.sources.base import Fetched, SourceKind, Workplace
from hybridrag.spec import Bucket, KeyReference, SecretKey

if TYPE_CHECKING:
    from obstore import ObjectMeta


class BucketSource(SourceKind[Bucket]):
    """The objects under one prefix. The operator loads this file too, so the client is imported late."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [SecretKey(name=self.settings.secret.name)] if self.settings.secret else []

    async def fetch(self, workplace: Workplace) -> Fetched:
        from hybridrag.runtime.buckets import explained, open_bucket

        self._store = open_bucket(self.settings, workplace.network, workplace.secrets)
        self._objects: dict[str, ObjectMeta] = {}
        found: list[File | Skipped] = []
        is_empty = True
        with explained(self.settings):
            async for page in self._store.list(chunk_size=1000):
                beat()
                is_empty &= not page
                for entry in page:
                    item = listed(entry["path"], workplace.scratch / "object", workplace.patterns)
                    # A console makes a folder as an empty object.
                    if item and (entry["size"] or PurePosixPath(item.path).suffix):
                        found.append(item)
                        self._objects.setdefault(item.path, entry)
        if is_empty and self.settings.url.strip("/").count("/") > 2:
            raise InvalidInput(f"{self.settings.url} holds no objects. Correct the folder in bucket.url.")
        return Fetched(listing_of(found), contents=self)

    async def version(self, file: File) -> str:
        entry = self._objects[file.path]
        return f"{entry['e_tag'] or entry['last_modified']}/{entry['size']}"

    @asynccontextmanager
    async def at_hand(self, file: File) -> AsyncIterator[None]:
        entry = self._objects[file.path]
        check_size(file, entry["size"])
        try:
            await self._download(entry, file)
            yield
        finally:
            file.location.unlink(missing_ok=True)

    async def _download(self, entry: "ObjectMeta", file: File) -> None:
        """A store that is down ends the sync. A refusal of one object does not."""
        from obstore.exceptions import BaseError

        from hybridrag.runtime.buckets import explained, refusal

        with explained(self.settings), file.location.open("wb") as stream:
            try:
                async for chunk in (await self._store.get_async(entry["path"])).stream(limits.MIB):
                    stream.write(chunk)
                    beat()
            except (BaseError, FileNotFoundError) as error:
                status, answer = refusal(error)
                if status in (403, 404, 409):
                    raise Unreadable(
                        f"cannot be downloaded ({answer}). Check the object and its rights."
                    ) from None
                raise
