"""Finds the pages that a site lists itself, in a sitemap or in llms.txt."""

from collections import deque
from collections.abc import Callable
from pathlib import Path

from hybridrag.errors import Unavailable
from hybridrag.sources.website import reading
from hybridrag.sources.website.site import Site
from hybridrag.sources.website.visits import Absent, Failed, Moved, Seen, Visits

MAX_SITEMAPS = 500


async def listed_pages(site: Site, visits: Visits, named_by_robots: list[str]) -> list[str]:
    """Returns the pages of the first list that names any page of this site besides its start page."""
    places = [
        (["sitemap.xml"], reading.of_sitemap),
        (named_by_robots, reading.of_sitemap),
        (["/sitemap.xml"], reading.of_sitemap),
        (["llms.txt"], reading.of_llms_txt),
        (["/llms.txt"], reading.of_llms_txt),
    ]
    for links, read in places:
        pages = await _read_all(site, visits, _on_host(site, site.root, links), read)
        if {site.path_of(page) for page in pages} - {site.path_of(site.start)}:
            return pages
    return []


async def _read_all(
    site: Site, visits: Visits, first: list[str], read: Callable[[Path], reading.Pointers]
) -> list[str]:
    """Reads a list and its parts. Raises if a part is unreadable, since its pages would look deleted."""
    pages: list[str] = []
    waiting = deque((url, False) for url in first)
    while waiting:
        url, is_part = waiting.popleft()
        if url in visits.made:
            continue
        if len(visits.made) >= MAX_SITEMAPS:
            raise Unavailable(
                f"{site.root} has more than {MAX_SITEMAPS} sitemaps. Give the folder one of its own."
            )
        match await visits.make(url, lambda file, _: read(file)):
            case Seen(pointers=pointers):
                pages += [page for page in _on_host(site, url, pointers.links) if site.path_of(page)]
                waiting += [(part, True) for part in _on_host(site, url, pointers.sitemaps)]
            case Moved(to):
                waiting += [(target, is_part) for target in _on_host(site, url, [to])]
            case Failed(cause, is_outage):
                # Static hosts also answer 403 for a file that they lack.
                exists = is_part or url in visits.earlier or visits.location(url).exists()
                if is_outage or exists:
                    raise Unavailable(f"{url} {cause}")
            case Absent(cause) if is_part:
                raise Unavailable(f"{url}, which the site's index of sitemaps names, {cause}")
    return pages


def _on_host(site: Site, base: str, links: list[str]) -> list[str]:
    return [url for link in links if (url := site.resolve(base, link)) and site.is_on_host(url)]
