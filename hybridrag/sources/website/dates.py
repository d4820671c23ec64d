"""The days on which a site says that its pages changed, in its sitemaps or in its replies."""

from collections import Counter

from hybridrag.currency.dates import day_of
from hybridrag.readers.model import File
from hybridrag.sources.website.site import Site
from hybridrag.sources.website.visits import Seen, Visit

FEWEST_PAGES, NEARLY_ALL = 10, 0.9


async def site_dates(
    site: Site, lists: dict[str, Visit], pages: dict[str, Visit], files: list[File]
) -> dict[str, str]:
    listed = {
        site.resolve(url, link) or "": day
        for url, sitemap in lists.items()
        if isinstance(sitemap, Seen)
        for link, day in sitemap.pointers.modified.items()
    }
    served = {
        url: page.conditions.get("If-Modified-Since", "")
        for url, page in pages.items()
        if isinstance(page, Seen)
    }
    days = _unless_published(served) | _unless_published(listed)
    return {file.path: days[file.url] for file in files if file.url in days}


def _unless_published(dates: dict[str, str]) -> dict[str, str]:
    """A day that nearly all pages share is when the site was built, and not when they changed."""
    as_day = {text: day_of(text) for text in set(dates.values())}
    days = {url: day for url, text in dates.items() if (day := as_day[text])}
    counts = Counter(days.values())
    return {url: day for url, day in days.items() if counts[day] < max(FEWEST_PAGES, NEARLY_ALL * len(days))}
