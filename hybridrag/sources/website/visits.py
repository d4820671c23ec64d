"""One visit to one address. What it showed is kept, so the next sync need only ask whether it changed."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx
from pydantic import BaseModel

from hybridrag.readers import limits
from hybridrag.readers.model import Unreadable
from hybridrag.sources import download
from hybridrag.sources.base import SourceCache
from hybridrag.sources.website.reading import Pointers, says_noindex
from hybridrag.sources.website.visitor import BUSY, Visitor
from hybridrag.values import Json

LOGIN = "is a login page. If the site takes a bearer token, set website.tokenSecret."
ENTRIES_PER_CALL = 100
TRUSTED_SECONDS = 24 * 3600
"""A page is downloaded again after this long, since a 304 need not show that it has a new X-Robots-Tag."""


class Seen(BaseModel):
    """A file that the server gave."""

    digest: str
    media_type: str
    encoding: str | None
    conditions: dict[str, str]
    """The request headers that make the server answer 304 while the file stays the same."""
    downloaded: float = 0
    has_noindex_header: bool = False
    pointers: Pointers = Pointers()

    @property
    def noindex(self) -> bool:
        return self.has_noindex_header or self.pointers.noindex

    @property
    def may_be_reused(self) -> bool:
        """Whether a conditional request will do. A 304 need not show that a noindex header has gone."""
        return time.time() - self.downloaded < TRUSTED_SECONDS and not self.has_noindex_header


@dataclass(frozen=True)
class Moved:
    """The server names another address."""

    to: str
    is_permanent: bool


@dataclass(frozen=True)
class Absent:
    """There is nothing to index, and what was indexed may go."""

    cause: str
    is_disallowed: bool = False


@dataclass(frozen=True)
class Failed:
    """There may be a page, but it was not read."""

    cause: str
    is_outage: bool = False
    is_lasting: bool = False
    """True if the page is refused or unreadable, so that its document is deleted. Otherwise it is kept."""


Visit = Seen | Moved | Absent | Failed
MediaFilter = Callable[[str], bool]
"""Says whether a media type is worth downloading."""


def may_come_back(visit: Visit | None) -> bool:
    """Whether a page is missing only for now. If so, the pages that it linked to are still visited."""
    return isinstance(visit, Failed) or (isinstance(visit, Moved) and not visit.is_permanent)


def _any_type(media_type: str) -> bool:
    return True


class Visits:
    """The visits that one crawl makes for one purpose, and what earlier crawls saw."""

    def __init__(self, purpose: str, visitor: Visitor, scratch: Path, cache: dict[str, Json]) -> None:
        self.visitor, self._scratch, self._prefix = visitor, scratch, f"{purpose} "
        self.earlier = {
            name.removeprefix(self._prefix): Seen(**entry)
            for name, entry in cache.items()
            if name.startswith(self._prefix)
        }
        self.made: dict[str, Visit] = {}

    def location(self, url: str) -> Path:
        """Returns where an address's file is saved. It exists only if this crawl had to download it."""
        return self._scratch / hashlib.sha256((self._prefix + url).encode()).hexdigest()

    async def make(
        self, url: str, read: Callable[[Path, Seen], Pointers], takes: MediaFilter = _any_type
    ) -> Visit:
        visit = await self.ask(url, self.earlier.get(url), takes)
        if isinstance(visit, Seen) and self.location(url).exists():
            try:
                visit.pointers = await asyncio.to_thread(read, self.location(url), visit)
            except Unreadable as error:
                visit = Failed(str(error), is_lasting=True)
        if isinstance(visit, Seen) and visit.pointers.is_login:
            visit = Failed(LOGIN, is_lasting=True)
        self.made[url] = visit
        return visit

    async def ask(self, url: str, known: Seen | None = None, takes: MediaFilter = _any_type) -> Visit:
        if not self.visitor.may_visit(url):
            return Absent(
                'is disallowed by robots.txt. To index it, allow the agent "hybridrag".', is_disallowed=True
            )
        known = known if known and known.may_be_reused else None
        try:
            async with self.visitor.get(url, known.conditions if known else None) as reply:
                noindex = any(map(says_noindex, reply.headers.get_list("X-Robots-Tag")))
                if known and reply.status_code == 304:
                    return known.model_copy(update={"has_noindex_header": noindex})
                if reply.status_code != 200:
                    return _without_file(reply)
                if not takes(media_type := download.media_type_of(reply)):
                    return Absent(f"is {media_type[:80] or 'of no stated type'}, which is not read")
                try:
                    await download.save(reply, self.location(url), limits.DOCUMENT_FILE_BYTES)
                except Unreadable as error:
                    return Failed(str(error), is_lasting=True)
        except Unreadable as error:
            return Failed(str(error), is_outage=True)
        with self.location(url).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Seen(
            digest=digest,
            media_type=media_type,
            encoding=download.encoding_of(reply),
            conditions=_conditions(reply),
            downloaded=time.time(),
            has_noindex_header=noindex,
        )

    async def remember(self, cache: SourceCache, *, is_whole: bool) -> None:
        changes: list[tuple[str, Json | None]] = []
        for url in self.made.keys() | self.earlier.keys():
            visit = self.made.get(url)
            if isinstance(visit, Seen):
                if visit != self.earlier.get(url):
                    changes.append((self._prefix + url, visit.model_dump()))
            elif url in self.earlier and is_whole and not may_come_back(visit):
                changes.append((self._prefix + url, None))
        for start in range(0, len(changes), ENTRIES_PER_CALL):
            await cache.update(dict(changes[start : start + ENTRIES_PER_CALL]))


def _without_file(reply: httpx.Response) -> Visit:
    status = reply.status_code
    if reply.has_redirect_location:
        return Moved(reply.headers["Location"], is_permanent=status in (301, 308))
    if status in download.GONE:
        return Absent(download.why_refused(status))
    if status in BUSY or reply.is_server_error:
        return Failed(f"answered {status}. Check the site.", is_outage=True)
    return Failed(download.why_refused(status), is_lasting=status in download.REFUSED)


def _conditions(reply: httpx.Response) -> dict[str, str]:
    conditions = {
        "If-None-Match": reply.headers.get("ETag"),
        "If-Modified-Since": download.modified_of(reply),
    }
    return {name: value for name, value in conditions.items() if value and value.isascii()}
