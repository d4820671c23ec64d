"""Makes the requests to one site. It obeys robots.txt, and slows down when the site is busy."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

import httpx
from protego import Protego

from hybridrag.errors import Unavailable
from hybridrag.readers import limits
from hybridrag.readers.model import Unreadable
from hybridrag.runtime.heartbeat import beat
from hybridrag.runtime.network import pause_asked_by
from hybridrag.sources import download
from hybridrag.sources.base import FetchContext
from hybridrag.sources.website.reading import AGENT
from hybridrag.sources.website.site import Site
from hybridrag.spec import SecretKey

PAUSE = 0.1
LONGEST_PAUSE = 120
BUSY = (429, 503)
ATTEMPTS = 3
MAX_REDIRECTS = 10


class Visitor:
    """Asks for one address at a time, pauses in between, and follows no redirect by itself."""

    def __init__(self, site: Site, token: SecretKey | None, context: FetchContext) -> None:
        self._site, self._context = site, context
        self._token = download.authorization(token, context.secrets)
        self._robots, self._pause, self._next = Protego.parse(""), PAUSE, 0.0

    async def read_robots(self) -> list[str]:
        """Reads robots.txt, and returns the sitemaps that it names. Raises if the rules cannot be known."""
        self._robots = Protego.parse(await self._robots_text())
        self._pause = max(PAUSE, self._robots.crawl_delay(AGENT) or 0)
        if self._pause > LONGEST_PAUSE:
            raise Unavailable(
                f"The robots.txt of {self._site.start} asks for {self._pause:.0f} s between pages, and a "
                f'sync waits at most {LONGEST_PAUSE}. Give the agent "{AGENT}" a shorter Crawl-delay.'
            )
        return list(self._robots.sitemaps)

    async def _robots_text(self) -> str:
        """Fetches robots.txt, also from another server. A redirect to a login leaves the rules unknown."""
        url = self._site.resolve(self._site.start, "/robots.txt") or ""
        for _ in range(MAX_REDIRECTS):
            is_off_host = not self._site.is_on_host(url)
            # A login's address carries tokens in its query.
            unknown = Unreadable(
                f"redirects its robots.txt to {url.partition('?')[0][:200] or 'no web address'}, which "
                "gives no rules. If that is a login page, set website.tokenSecret. If the site has moved, "
                "correct website.url."
            )
            if is_off_host and not httpx.URL(url).path.endswith(".txt"):
                raise unknown
            async with self.get(url) as reply:
                status = reply.status_code
                if reply.has_redirect_location:
                    url = self._site.resolve(url, reply.headers["Location"]) or ""
                    continue
                if status in BUSY or reply.is_server_error:
                    raise Unreadable(f"answered {status} when asked for its robots.txt.")
                is_text = status == 200 and download.media_type_of(reply) != "text/html"
                if is_off_host and not (is_text or status in download.GONE):
                    raise unknown
                if status != 200:
                    return ""
                await download.save(reply, file := self._context.scratch / "robots", 16 * limits.MIB)
                return file.read_text("utf-8-sig", "replace")
        raise Unreadable("redirects its robots.txt in a circle. Mend the site.")

    def may_visit(self, url: str) -> bool:
        return self._site.is_on_host(url) and self._robots.can_fetch(url, AGENT)

    @asynccontextmanager
    async def get(self, url: str, headers: dict[str, str] | None = None) -> AsyncIterator[httpx.Response]:
        """Raises Unreadable if the reply does not arrive."""
        context = self._context
        http = context.http.to(url, context.network, context.secrets)
        request = http.build_request("GET", url, headers={"User-Agent": AGENT} | (headers or {}), timeout=60)
        if self._site.is_on_host(url):
            request.headers.update(self._token)
        else:
            # The site's cookies would also go to another port, or to a sibling host.
            request.headers.pop("Cookie", None)
        for attempt in range(1, ATTEMPTS + 1):
            await asyncio.sleep(self._next - time.monotonic())
            wait = 0.0
            try:
                async with (
                    asyncio.timeout(download.TIMEOUT_SECONDS),
                    aclosing(await http.send(request, stream=True)) as reply,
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
