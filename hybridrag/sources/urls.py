"""The source kind `urls`. An address's query may be a credential, so only what `keepQuery` names is shown."""

import asyncio
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from hybridrag.errors import Unavailable
from hybridrag.readers.model import File, Problem, Skipped, Unreadable, UnreadableForNow
from hybridrag.readers.walk import Listing, listing_of
from hybridrag.sources.base import Fetched, SourceKind, Workplace
from hybridrag.sources.download import (
    GONE,
    NOT_DOWNLOADED,
    REFUSED,
    TIMEOUT_SECONDS,
    authorization,
    encoding_of,
    media_type_of,
    missing_extension,
    save,
    why_not_downloaded,
    why_refused,
)
from hybridrag.spec import Download, KeyReference

AT_ONCE = 4


class UrlsSource(SourceKind[list[Download]]):
    """Files that are downloaded one by one."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [download.token_secret for download in self.settings if download.token_secret]

    @property
    def paths(self) -> Collection[str]:
        return _by_path(self.settings)

    async def fetch(self, workplace: Workplace) -> Fetched:
        return Fetched(await _download_all(workplace, self.settings))


async def _download_all(workplace: Workplace, downloads: list[Download]) -> Listing:
    turn = asyncio.Semaphore(AT_ONCE)

    async def fetch(number: int, path: str, download: Download) -> File | Problem | Skipped:
        try:
            async with turn, asyncio.timeout(TIMEOUT_SECONDS):
                return await _download(workplace, download, path, workplace.scratch / str(number))
        except NOT_DOWNLOADED as error:
            return Problem(path, why_not_downloaded(error), transient=True)
        except (UnreadableForNow, Unavailable) as error:
            return Problem(path, str(error), transient=True)
        except Unreadable as error:
            return Problem(path, str(error))

    wanted = {path: one for path, one in _by_path(downloads).items() if workplace.patterns.admits(path)}
    fetched = await asyncio.gather(*(fetch(number, *item) for number, item in enumerate(wanted.items())))
    listing = listing_of(fetched)
    failures = listing.problems or ([] if workplace.allow_mass_delete else listing.skipped)
    if failures and not listing.files:
        raise Unavailable(f"No file could be downloaded. {failures[0]}")
    return replace(listing, problems=_with_refusing_servers(listing.problems, wanted))


def _with_refusing_servers(problems: list[Problem], downloads: dict[str, Download]) -> list[Problem]:
    """A server that gives none of several files has more likely refused the token than withdrawn them all."""
    logins = {path: (urlsplit(one.url).netloc, str(one.token_secret)) for path, one in downloads.items()}
    asked, failed = Counter(logins.values()), Counter(logins[problem.path] for problem in problems)
    refusing = {login for login, count in failed.items() if count == asked[login] > 1}
    return [replace(one, transient=True) if logins[one.path] in refusing else one for one in problems]


def _by_path(downloads: list[Download]) -> dict[str, Download]:
    """A file's path is its host and path. Addresses that differ only in their query get a digest of it."""
    unique = {download.url.partition("#")[0]: download for download in downloads}
    paths = {url: urlsplit(url).netloc + unquote(urlsplit(url).path) for url in unique}
    uses = Counter(paths.values())
    for url, path in paths.items():
        if uses[path] > 1:
            host, _, rest = path.partition("/")
            paths[url] = f"{host}/{sha256(url.encode()).hexdigest()[:8]}/{rest}"
    return {paths[url]: download for url, download in unique.items()}


async def _download(workplace: Workplace, download: Download, path: str, location: Path) -> File | Skipped:
    # httpx drops this header when a redirect leaves the server.
    headers = authorization(download.token_secret, workplace.secrets)
    http = workplace.http.to(download.url, workplace.network, workplace.secrets)
    async with http.stream("GET", download.url, headers=headers, follow_redirects=True, timeout=60) as reply:
        if (status := reply.status_code) in GONE:
            return Skipped(path, why_refused(status))
        if status != 200:
            raise (Unreadable if status in REFUSED else UnreadableForNow)(why_refused(status))
        extension = missing_extension(path.partition("/")[2], media_type_of(reply))
        await save(reply, location)
    if reply.history and media_type_of(reply) == "text/html":
        # The operator loads this file too, and has no use for parsers.
        from hybridrag.sources.website.reading import of_html

        if (await asyncio.to_thread(of_html, location, encoding_of(reply), is_start=False)).is_login:
            raise Unreadable("redirects to a login page. Give it a tokenSecret that works.")
    link = _link(download.url, workplace.keep_query)
    return File(path, location, link, extension, encoding=encoding_of(reply), named=True)


def _link(url: str, kept: Collection[str]) -> str:
    pairs = [pair for pair in urlsplit(url).query.split("&") if unquote(pair.partition("=")[0]) in kept]
    return url.partition("?")[0] + (f"?{'&'.join(pairs)}" if pairs else "")
