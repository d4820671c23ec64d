"""The source kind `bucket`. An object is downloaded when it has changed, and removed once it is read."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hybridrag.currency.dates import day_of
from hybridrag.errors import InvalidInput
from hybridrag.readers import limits
from hybridrag.readers.model import File, Skipped, Unreadable, UnreadableForNow
from hybridrag.readers.reading import check_size
from hybridrag.readers.walk import file_named, listing_of
from hybridrag.runtime.heartbeat import beat
from hybridrag.sources.base import FetchContext, Fetched, SourceKind
from hybridrag.sources.download import GONE, REFUSED
from hybridrag.spec import Bucket, KeyReference, SecretKey

if TYPE_CHECKING:
    from obstore import ObjectMeta

PROBES = 10
"""When an object is refused, this many others are tried, to learn whether the login itself is refused."""


class BucketSource(SourceKind[Bucket]):
    """The objects under one prefix. The operator loads this file too, so the client is imported late."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [SecretKey(name=self.settings.secret.name)] if self.settings.secret else []

    async def fetch(self, context: FetchContext) -> Fetched:
        from hybridrag.runtime.buckets import explained, open_bucket

        store = open_bucket(self.settings, context.network, context.secrets)
        self._downloads = open_bucket(self.settings, context.network, context.secrets, as_stored=True)
        self._refuses_all = False
        self._objects: dict[str, ObjectMeta] = {}
        found: list[File | Skipped] = []
        is_empty = True
        with explained(self.settings):
            async for page in store.list(chunk_size=1000):
                beat()
                is_empty &= not page
                for entry in page:
                    item = file_named(entry["path"], context.scratch / "object", context.patterns)
                    # A console makes a folder as an empty object.
                    if item and (entry["size"] or PurePosixPath(item.path).suffix):
                        found.append(item)
                        self._objects.setdefault(item.path, entry)
        if is_empty and self.settings.url.strip("/").count("/") > 2 and not context.allow_mass_delete:
            raise InvalidInput(
                f"{self.settings.url} holds no objects. Correct the folder in bucket.url. "
                "If the source is meant to be empty, set allowMassDelete."
            )
        return Fetched(listing_of(found), contents=self, dates=self._dates)

    async def _dates(self, files: list[File]) -> dict[str, str]:
        return {file.path: day_of(self._objects[file.path]["last_modified"]) or "" for file in files}

    async def version(self, file: File) -> str:
        entry = self._objects[file.path]
        return f"{entry['e_tag'] or entry['last_modified']}/{entry['size']}"

    @asynccontextmanager
    async def local_copy(self, file: File) -> AsyncIterator[None]:
        entry = self._objects[file.path]
        check_size(file, entry["size"])
        try:
            await self._download(entry, file)
            yield
        finally:
            file.location.unlink(missing_ok=True)

    async def _download(self, entry: "ObjectMeta", file: File) -> None:
        """Downloads one object. An outage of the store ends the sync, but one object's failure does not."""
        from obstore.exceptions import BaseError

        from hybridrag.runtime.buckets import explained, refusal

        with explained(self.settings), file.location.open("wb") as stream:
            try:
                async for chunk in (await self._downloads.get_async(entry["path"])).stream(limits.MIB):
                    stream.write(chunk)
                    beat()
            except (BaseError, FileNotFoundError) as error:
                status, answer = refusal(error)
                cause = (
                    f"cannot be downloaded ({answer or 'no usable reply'}). Check the object and its rights."
                )
                # S3 also answers 403 for an object that has been archived.
                if status in (*REFUSED, *GONE) and "InvalidObjectState" not in answer:
                    self._refuses_all = self._refuses_all or not await self._can_download_another(entry)
                    raise (UnreadableForNow if self._refuses_all else Unreadable)(cause) from None
                if status in (403, 409) or await self._can_download_another(entry, tries=2):
                    raise UnreadableForNow(cause) from None
                raise

    async def _can_download_another(self, failed: "ObjectMeta", tries: int = PROBES) -> bool:
        from obstore.exceptions import BaseError

        others = [entry["path"] for entry in self._objects.values() if entry is not failed]
        for path in others[:: len(others) // tries + 1]:
            beat()
            with suppress(BaseError, FileNotFoundError):
                await self._downloads.get_async(path)
                return True
        return False
