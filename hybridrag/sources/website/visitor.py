"""Requests to one site, made as a good guest makes them."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx
from protego import Protego

from hybridrag.documents import limits
from hybridrag.documents.model import Unreadable
from hybridrag.errors import Unavailable
from hybridrag.runtime.network import pause_asked_by
from hybridrag.runtime.pulse import beat
from hybridrag.sources import download
from hybridrag.sources.base import Workplace
from hybridrag.sources.website.site import Site
from hybridrag.spec import SecretKey

AGENT = "hybridrag"
PAUSE = 0.1
LONGEST_PAUSE = 120
BUSY = (429, 503)
ATTEMPTS = 3
MAX_REDIRECTS = 10


class Visitor:
    """Asks for one address at a time, pauses in between, and follows no redirect by itself."""

    def __init__(self, site: Site, token: SecretKey | None, workplace: Workplace) -> None:
        self._site, self._scratch = site, workplace.scratch
        self._http = workplace.http.to(site.start, workplace.network, workplace.secrets)
        self._headers = {"User-Agent": AGENT} | download.authorization(token, workplace.secrets)
        self._robots, self._pause, self._next = Protego.parse(""), PAUSE, 0.0

    async def read_robots(self) -> list[str]:
        """Gives the sitemaps that robots.txt names. A site that cannot say what it allows is not crawled."""
        url = self._site.resolve(self._site.start, "/robots.txt")
        for _ in range(MAX_REDIRECTS):
            if not (url and self._site.is_on_host(url)):
                break
            async with self.get(url) as reply:
                if reply.status_code in BUSY or reply.is_server_error:
                    raise Unreadable(f"answered {reply.status_code} when asked for its robots.txt.")
                if reply.status_code == 200:
                    await download.save(reply, file := self._scratch / "robots", 16 * limits.MIB)
                    self._robots = Protego.parse(file.read_text("utf-8-sig", "replace"))
                url = (
                    self._site.resolve(url, reply.headers["Location"])
                    if reply.has_redirect_location
                    else None
                )
        self._pause = max(PAUSE, self._robots.crawl_delay(AGENT) or 0)
        if self._pause > LONGEST_PAUSE:
            raise Unavailable(
                f"The robots.txt of {self._site.start} asks for {self._pause:.0f} s between pages, and a "
                f'sync waits at most {LONGEST_PAUSE}. Give the agent "{AGENT}" a shorter Crawl-delay.'
            )
        return list(self._robots.sitemaps)

    def may_visit(self, url: str) -> bool:
        return self._site.is_on_host(url) and self._robots.can_fetch(url, AGENT)

    @asynccontextmanager
    async def get(self, url: str, headers: dict[str, str] | None = None) -> AsyncIterator[httpx.Response]:
        """Raises Unreadable if the reply does not arrive."""
        assert self._site.is_on_host(url), "the token is for one host"
        for attempt in range(1, ATTEMPTS + 1):
            await asyncio.sleep(self._next - time.monotonic())
            wait = 0.0
            try:
                async with (
                    asyncio.timeout(download.TIMEOUT_SECONDS),
                    self._http.stream(
                        "GET", url, headers=self._headers | (headers or {}), timeout=60
                    ) as reply,
                ):
                    beat()
                    if reply.status_code in BUSY:
                        wait = pause_asked_by(reply) or 10 * PAUSE * attempt
                    if not 0 < wait <= LONGEST_PAUSE or attempt == ATTEMPTS:
                        yield reply
                        return
            except download.NOT_DOWNLOADED as error:
                raise Unreadable(download.why_not_downloaded(error)) from None
            finally:
                self._next = time.monotonic() + min(max(self._pause, wait), LONGEST_PAUSE)
