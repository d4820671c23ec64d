"""Crawls a site, and gives the sync the pages that are to be indexed."""

import heapq
import mimetypes
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from hybridrag.errors import Unavailable
from hybridrag.readers.formats import format_of, why_unsupported
from hybridrag.readers.model import File, Skipped, Unreadable, UnreadableForNow
from hybridrag.sources.base import FetchContext, Fetched
from hybridrag.sources.website import reading
from hybridrag.sources.website.dates import site_dates
from hybridrag.sources.website.pages import NOINDEX, Pages, extension_for, leads_to
from hybridrag.sources.website.site import INDEX, Site
from hybridrag.sources.website.sitemaps import listed_pages
from hybridrag.sources.website.visitor import Visitor
from hybridrag.sources.website.visits import Failed, Seen, Visit, Visits, may_come_back
from hybridrag.spec import Website

VISITS_PER_PAGE = 10
"""Limits visits as well as pages, since redirects and dead links can be endless too."""
OUTAGES_IN_A_ROW = 5


class Crawl:
    """One crawl of one site. It is also the `Contents` through which the sync reads the pages."""

    def __init__(self, website: Website, context: FetchContext) -> None:
        self.website, self.context, self.site = website, context, Site(website.url)
        self.frontier = Frontier()
        self.visited: dict[str, Visit] = {}
        self.never_read: dict[str, Skipped] = {}

    async def run(self) -> Fetched:
        context, site = self.context, self.site
        assert context.cache
        try:
            visitor = Visitor(site, self.website.token_secret, context)
            sitemaps = await visitor.read_robots()
        except Unreadable as error:
            raise Unavailable(f"{site.start} {error}") from None
        cache = await context.cache.read()
        lists, self.visits = (
            Visits(purpose, visitor, context.scratch, cache) for purpose in ("list", "page")
        )
        listed = await listed_pages(site, lists, sitemaps)
        self.follows_links = not listed
        self.frontier.add(site.start, "")
        for url in listed:
            self._consider(url)
        shortfall = await self._visit_all()

        pages = Pages(site, self.visited, context.patterns, self.visits.location, self.frontier)
        listing, earlier = pages.listing(), self.visits.earlier
        if not any(isinstance(visit, Seen) for visit in self.visited.values()):
            if listing.problems or not context.allow_mass_delete:
                raise Unavailable(pages.why_empty(listing))
        elif not context.allow_mass_delete:
            if not shortfall:
                pages.refuse_if_replaced(earlier)
            if placeholders := pages.placeholders(earlier):
                self.visited |= placeholders
                self.visits.made |= placeholders
                # The crawl has not seen the links of the pages that they hide.
                url, failed = next(iter(placeholders.items()))
                listing, shortfall = pages.listing(), shortfall or f"{site.path_of(url)} {failed.cause}"
            if self.website.token_secret:
                listing = pages.with_token_refused(listing, earlier)
            if not listing.files:
                shortfall = shortfall or pages.why_empty(listing)
        listing.skipped += self.never_read.values()
        await lists.remember(context.cache, is_whole=True)
        await self.visits.remember(context.cache, is_whole=not shortfall)
        dates = partial(site_dates, site, lists.made, self.visited)
        return Fetched(listing, contents=self, dates=dates, shortfall=shortfall)

    def _consider(self, url: str | None) -> None:
        patterns = self.context.patterns
        if not url or not (path := self.site.path_of(url)):
            return
        if patterns.excludes(path):
            return
        name = path.partition("?")[0]
        is_binary = (mimetypes.guess_type(name)[0] or "").startswith(("image/", "audio/", "video/", "font/"))
        if is_binary and not format_of(name):
            if patterns.admits(path):
                self.never_read[path] = Skipped(path, why_unsupported(name))
        elif self.follows_links or patterns.admits(path):  # Any page may link to one that is included.
            self.frontier.add(url, path)

    async def _visit_all(self) -> str | None:
        """Visits the frontier until it is empty. If the crawl was cut short, returns why."""
        limit, paths, outages, shortfall = self.website.max_pages, set(), 0, None
        while self.frontier and outages < OUTAGES_IN_A_ROW:
            path = self.site.path_of(url := self.frontier.take()) or ""
            visit = await self._visit(url, path)
            if isinstance(visit, Seen):
                paths.add(path)
            if len(paths) > limit or len(self.visited) >= VISITS_PER_PAGE * limit:
                return self._too_many()
            self.visited[url] = visit
            if isinstance(visit, Failed) and visit.is_outage:
                outages += 1
                shortfall = shortfall or f"The crawl was cut short: {path} {visit.cause}"
            else:
                outages = 0
            self._go_on_from(url, visit)
        return shortfall

    async def _visit(self, url: str, path: str) -> Visit:
        def read(file: Path, seen: Seen) -> reading.Pointers:
            if format_of(path + (extension_for(path, seen.media_type) or "")) is not format_of(INDEX):
                return reading.Pointers()
            return reading.of_html(file, seen.encoding, is_start=path == self.site.path_of(self.site.start))

        return await self.visits.make(url, read, lambda type: extension_for(path, type) is not None)

    def _go_on_from(self, url: str, visit: Visit | None) -> None:
        self._consider(leads_to(self.site, url, visit))
        if may_come_back(visit) and url != self.site.start:
            visit = self.visits.earlier.get(url)
        if self.follows_links and isinstance(visit, Seen):
            base = self.site.resolve(url, visit.pointers.base) or url
            for link in visit.pointers.links:
                self._consider(self.site.resolve(base, link))

    def _too_many(self) -> str:
        stopped = f"The crawl stopped at {self.website.max_pages:,} pages."
        if self.follows_links and (pattern := self.frontier.endless):
            return (
                f'{stopped} Most of its links are like "{pattern[:200]}", and may never end. '
                "Exclude those, or raise website.maxPages."
            )
        return f"{stopped} Raise website.maxPages, or exclude a part of the site."

    async def version(self, file: File) -> str:
        seen = self.visited[file.url or ""]
        assert isinstance(seen, Seen)
        return seen.digest

    @asynccontextmanager
    async def local_copy(self, file: File) -> AsyncIterator[None]:
        """A page that has not changed is downloaded only if the index has lost it."""
        if not file.location.exists():
            again = await self.visits.ask(file.url or "")
            if not isinstance(again, Seen):
                raise UnreadableForNow(
                    again.cause if isinstance(again, Failed) else "went away during the sync."
                )
            if again.noindex:
                raise Unreadable(NOINDEX)
        yield


class Frontier:
    """The addresses that a crawl has yet to visit.

    Those that differ only in their numbers or their query take turns with the others. So a calendar,
    which never runs out of links, does not keep the crawl from the real pages.
    """

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._shapes: Counter[str] = Counter()
        self._waiting: list[tuple[int, int, str]] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def __contains__(self, url: object) -> bool:
        """Whether the address was ever added."""
        return url in self._known

    def add(self, url: str, path: str) -> None:
        if url not in self._known:
            self._known.add(url)
            self._shapes[shape := re.sub(r"\?.*|\d+", "*", path)] += 1
            heapq.heappush(self._waiting, (self._shapes[shape], len(self._known), url))

    def take(self) -> str:
        return heapq.heappop(self._waiting)[2]

    @property
    def endless(self) -> str | None:
        """A pattern that most of the paths match, if there is one."""
        [(shape, count)] = self._shapes.most_common(1)
        return shape if count > max(2, len(self._known) / 2) else None
