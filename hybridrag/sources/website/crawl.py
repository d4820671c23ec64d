"""A crawl: it visits a site's pages, and gives the sync those that are to be indexed."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from hybridrag.errors import Unavailable
from hybridrag.readers.formats import format_of, why_unsupported
from hybridrag.readers.model import File, Skipped, Unreadable, UnreadableForNow
from hybridrag.sources.base import Fetched, Workplace
from hybridrag.sources.website import reading
from hybridrag.sources.website.directory import listed_pages
from hybridrag.sources.website.frontier import Frontier
from hybridrag.sources.website.pages import NOINDEX, Pages, extension_for, leads_to
from hybridrag.sources.website.site import INDEX, Site
from hybridrag.sources.website.visitor import Visitor
from hybridrag.sources.website.visits import Failed, Seen, Visit, Visits, is_away
from hybridrag.spec import Website

VISITS_PER_PAGE = 10
"""Redirects and dead links are no pages, but they can be endless too."""
OUTAGES_IN_A_ROW = 5


class Crawl:
    """One crawl of one site."""

    def __init__(self, website: Website, workplace: Workplace) -> None:
        self.website, self.workplace, self.site = website, workplace, Site(website.url)
        self.frontier = Frontier()
        self.visited: dict[str, Visit] = {}
        self.never_read: dict[str, Skipped] = {}

    async def run(self) -> Fetched:
        workplace, site = self.workplace, self.site
        assert workplace.memos
        try:
            visitor = Visitor(site, self.website.token_secret, workplace)
            sitemaps = await visitor.read_robots()
        except Unreadable as error:
            raise Unavailable(f"{site.start} {error}") from None
        memos = await workplace.memos.read()
        lists, self.visits = (
            Visits(purpose, visitor, workplace.scratch, memos) for purpose in ("list", "page")
        )
        listed = await listed_pages(site, lists, sitemaps)
        self.follows_links = not listed
        self.frontier.add(site.start, "")
        for url in listed:
            self._consider(url)
        shortfall = await self._visit_all()

        pages = Pages(site, self.visited, workplace.patterns, self.visits.location, self.frontier)
        listing, earlier = pages.listing(), self.visits.earlier
        if not any(isinstance(visit, Seen) for visit in self.visited.values()):
            if listing.problems or not workplace.allow_mass_delete:
                raise Unavailable(pages.why_empty(listing))
        elif not workplace.allow_mass_delete:
            if not shortfall:
                pages.refuse_if_replaced(earlier)
            if stand_ins := pages.stand_ins(earlier):
                self.visited |= stand_ins
                self.visits.made |= stand_ins
                # The crawl has not seen the links of the pages that they hide.
                url, failed = next(iter(stand_ins.items()))
                listing, shortfall = pages.listing(), shortfall or f"{site.path_of(url)} {failed.cause}"
            if self.website.token_secret:
                listing = pages.with_token_refused(listing, earlier)
            if not listing.files:
                shortfall = shortfall or pages.why_empty(listing)
        listing.skipped += self.never_read.values()
        await lists.remember(workplace.memos, is_whole=True)
        await self.visits.remember(workplace.memos, is_whole=not shortfall)
        return Fetched(listing, contents=self, shortfall=shortfall)

    def _consider(self, url: str | None) -> None:
        patterns = self.workplace.patterns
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
        """Why it did not see the whole site, if it did not."""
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
                outages, shortfall = (
                    outages + 1,
                    shortfall or f"The crawl was cut short: {path} {visit.cause}",
                )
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
        if is_away(visit) and url != self.site.start:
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
    async def at_hand(self, file: File) -> AsyncIterator[None]:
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
