"""Turns a crawl's visits into a listing. A page counts once, however many addresses lead to it."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from hybridrag.currency.paths import are_versions
from hybridrag.errors import Unavailable
from hybridrag.readers.formats import format_of
from hybridrag.readers.model import File, Problem, Skipped, Withheld
from hybridrag.readers.walk import Listing, Patterns
from hybridrag.sources.download import EXTENSIONS
from hybridrag.sources.website.site import INDEX, Site
from hybridrag.sources.website.visits import Absent, Failed, Moved, Seen, Visit

NOINDEX = "is marked noindex"
LIKE_A_PLACEHOLDER = (
    "as a login or maintenance page would. "
    "If the site has really changed so, set allowMassDelete on the source."
)


def extension_for(path: str, media_type: str) -> str | None:
    """Returns the extension to add to a path so that it names its format, or None if that is not read.

    A wiki may serve `a.md` as HTML, so that media type counts for more than the name.
    """
    by_type, by_name = EXTENSIONS.get(media_type), PurePosixPath(path).suffix and format_of(path)
    return "" if by_name and (by_type != ".html" or by_name is format_of(INDEX)) else by_type


def leads_to(site: Site, url: str, visit: Visit | None) -> str | None:
    """Returns the address that a visit redirects to, or names as canonical."""
    link = visit.to if isinstance(visit, Moved) else None
    if isinstance(visit, Seen):
        link = visit.pointers.redirect or visit.pointers.canonical
    return site.resolve(url, link) if link else None


@dataclass
class Pages:
    """What a crawl found, by address."""

    site: Site
    visited: dict[str, Visit]
    patterns: Patterns
    location: Callable[[str], Path]
    queued: Container[str]
    """Every address that the crawl meant to visit."""

    def listing(self) -> Listing:
        listing, paths, digests = Listing(), set(), set()
        # Of addresses with the same content the shortest stands for all, so that the choice is stable.
        for url in sorted(self.visited, key=lambda url: (len(url), url)):
            visit, path = self.visited[url], self._path(url)
            if not self.patterns.admits(path):
                continue
            if not isinstance(visit, Seen):
                if trouble := self._why_no_page(url):
                    listing.add(trouble)
            elif visit.noindex:
                listing.skipped.append(Withheld(path, NOINDEX))
            elif real := self._real_address(url, visit):
                if not visit.pointers.redirect and self._path(real) != path.partition("?")[0]:
                    listing.skipped.append(Skipped(path, f"names {self._path(real)} as its canonical page"))
            elif path not in paths and visit.digest not in digests:
                paths.add(path)
                digests.add(visit.digest)
                extension, named = extension_for(path, visit.media_type) or "", self.patterns.names(path)
                listing.files.append(
                    File(path, self.location(url), url, extension, encoding=visit.encoding, named=named)
                )
        return listing

    def with_token_refused(self, listing: Listing, earlier: dict[str, Seen]) -> Listing:
        """Makes the problems transient if most known pages are refused, as when the token has expired."""
        before = {self._path(url) for url in earlier}
        refused = before & {problem.path for problem in listing.problems if not problem.transient}
        if len(refused) <= max(1, len(before) / 2):
            return listing
        return replace(listing, problems=[replace(problem, transient=True) for problem in listing.problems])

    def refuse_if_replaced(self, earlier: dict[str, Seen]) -> None:
        """Raises if a placeholder, such as a maintenance page, has taken the place of the whole site."""
        before = {seen.pointers.title for url, seen in earlier.items() if self.site.path_of(url)} - {""}
        now = {seen.pointers.title for seen in self.visited.values() if isinstance(seen, Seen)} - {""}
        if len(before) > 1 and before.isdisjoint(now) and 2 * len(now) <= len(before):
            raise Unavailable(
                f'{self.site.start} shows "{min(now, default="a page with no title")}" in place of its '
                f"{len(before):,} pages, {LIKE_A_PLACEHOLDER}"
            )

    def placeholders(self, earlier: dict[str, Seen]) -> dict[str, Failed]:
        """Finds placeholders: pages that had different titles, and now share one that no page had."""
        by_title = defaultdict(list)
        for url, seen in self.visited.items():
            if isinstance(seen, Seen) and url in earlier and not seen.pointers.redirect:
                by_title[seen.pointers.title].append(url)
        known = {seen.pointers.title for seen in earlier.values()}
        return {
            url: Failed(
                f'shows "{title}" in place of its text, like {len(urls) - 1:,} more, {LIKE_A_PLACEHOLDER}'
            )
            for title, urls in by_title.items()
            if title not in known and len({earlier[url].pointers.title for url in urls}) > 1
            for url in urls
        }

    def _path(self, url: str) -> str:
        return self.site.path_of(url) or ""

    def _after_redirects(self, url: str) -> str:
        passed = set()
        while isinstance(visit := self.visited.get(url), Moved) and url not in passed:
            passed.add(url)
            url = leads_to(self.site, url, visit) or url
        return url

    def _named_by(self, url: str) -> str:
        return self._after_redirects(leads_to(self.site, url, self.visited[url]) or url)

    def _real_address(self, url: str, seen: Seen) -> str | None:
        """Returns the page's canonical address, if that is another page which does not point elsewhere."""
        other = self._named_by(url)
        if self._path(other) == self._path(url) or not isinstance(self.visited.get(other), Seen):
            return None
        # Every version of a site names its newest as canonical, but says something else.
        if not seen.pointers.redirect and are_versions(self._path(url), self._path(other)):
            return None
        is_last = self._path(self._named_by(other)) in ("", self._path(other))
        return other if is_last or seen.pointers.redirect else None

    def _why_no_page(self, url: str) -> Problem | Skipped | None:
        """Explains why an address gave no page. Returns None if it led to one."""
        path, first = self._path(url), self.visited[url]
        last = self.visited.get(end := self._after_redirects(url))
        is_permanent = not isinstance(first, Moved) or first.is_permanent
        if isinstance(last, Seen):
            return None
        if isinstance(last, Failed):
            via = "" if end == url else f"leads to {self._path(end).partition('?')[0]}, which "
            return Problem(path, via + last.cause, transient=not last.is_lasting)
        if isinstance(last, Moved):
            return Problem(path, "redirects in a circle. Mend the site, or exclude it.", transient=True)
        if isinstance(last, Absent) and is_permanent:
            return (Withheld if last.is_disallowed else Skipped)(path, last.cause)
        if not last and end in self.queued:
            return Problem(path, "redirects to a page that the crawl did not reach.", transient=True)
        # A login's address carries tokens in its query.
        moved = f"redirects to {end.partition('?')[0][:200]}, which is not read."
        if is_permanent:
            return Skipped(path, f"{moved} If the site has moved, correct website.url.")
        return Problem(path, f"{moved} If that is a login page, set website.tokenSecret.")

    def why_empty(self, listing: Listing) -> str:
        start = self.site.start
        if not isinstance(self.visited[start], Seen) and (trouble := self._why_no_page(start)):
            return f"{start} {trouble.cause}"
        first = next(iter([*listing.problems, *listing.skipped]), "Check include and exclude.")
        return f"{start} has no page that can be read. {first}"
