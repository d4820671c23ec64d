"""The source kind `urls`. An address's query may be a credential, so only what `keepQuery` names is shown."""

import asyncio
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from urllib.parse import unquote, urlsplit

from hybridrag.currency.dates import day_of
from hybridrag.errors import Unavailable
from hybridrag.readers.model import File, Problem, Skipped, Unreadable, UnreadableForNow
from hybridrag.readers.walk import listing_of
from hybridrag.sources import download
from hybridrag.sources.base import FetchContext, Fetched, SourceKind
from hybridrag.spec import Download, KeyReference

AT_ONCE = 4


class UrlsSource(SourceKind[list[Download]]):
    """Files that are downloaded one by one."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [entry.token_secret for entry in self.settings if entry.token_secret]

    @property
    def paths(self) -> Collection[str]:
        return _by_path(self.settings)

    async def fetch(self, context: FetchContext) -> Fetched:
        turn = asyncio.Semaphore(AT_ONCE)
        days: dict[str, str] = {}

        async def dates(files: list[File]) -> dict[str, str]:
            return days

        async def attempt(number: int, path: str, entry: Download) -> File | Problem | Skipped:
            try:
                async with turn, asyncio.timeout(download.TIMEOUT_SECONDS):
                    return await _download(context, entry, path, context.scratch / str(number), days)
            except download.NOT_DOWNLOADED as error:
                return Problem(path, download.why_not_downloaded(error), transient=True)
            except (UnreadableForNow, Unavailable) as error:
                return Problem(path, str(error), transient=True)
            except Unreadable as error:
                return Problem(path, str(error))

        wanted = {path: one for path, one in _by_path(self.settings).items() if context.patterns.admits(path)}
        found = await asyncio.gather(*(attempt(number, *item) for number, item in enumerate(wanted.items())))
        listing = listing_of(found)
        failures = listing.problems or ([] if context.allow_mass_delete else listing.skipped)
        if failures and not listing.files:
            raise Unavailable(f"No file could be downloaded. {failures[0]}")
        return Fetched(
            replace(listing, problems=_with_refusing_servers(listing.problems, wanted)), dates=dates
        )


def _with_refusing_servers(problems: list[Problem], downloads: dict[str, Download]) -> list[Problem]:
    """Makes a server's problems transient if all of its files failed, since its token is the likely cause."""
    logins = {path: (urlsplit(one.url).netloc, str(one.token_secret)) for path, one in downloads.items()}
    asked, failed = Counter(logins.values()), Counter(logins[problem.path] for problem in problems)
    refusing = {login for login, count in failed.items() if count == asked[login] > 1}
    return [replace(one, transient=True) if logins[one.path] in refusing else one for one in problems]


def _by_path(downloads: list[Download]) -> dict[str, Download]:
    """Gives each URL a path: its host and path, and a digest if two URLs differ only in their query."""
    unique = {entry.url.partition("#")[0]: entry for entry in downloads}
    paths = {url: urlsplit(url).netloc + unquote(urlsplit(url).path) for url in unique}
    uses = Counter(paths.values())
    for url, path in paths.items():
        if uses[path] > 1:
            host, _, rest = path.partition("/")
            paths[url] = f"{host}/{sha256(url.encode()).hexdigest()[:8]}/{rest}"
    return {paths[url]: entry for url, entry in unique.items()}


async def _download(
    context: FetchContext, entry: Download, path: str, location: Path, days: dict[str, str]
) -> File | Skipped:
    """Saves the file, and adds its date to `days`."""
    # httpx drops this header when a redirect leaves the server.
    headers = download.authorization(entry.token_secret, context.secrets)
    http = context.http.to(entry.url, context.network, context.secrets)
    async with http.stream("GET", entry.url, headers=headers, follow_redirects=True, timeout=60) as reply:
        if (status := reply.status_code) in download.GONE:
            return Skipped(path, download.why_refused(status))
        if status != 200:
            error = Unreadable if status in download.REFUSED else UnreadableForNow
            raise error(download.why_refused(status))
        extension = download.missing_extension(path.partition("/")[2], download.media_type_of(reply))
        await download.save(reply, location)
    if reply.history and download.media_type_of(reply) == "text/html":
        # The operator loads this file too, and has no use for parsers.
        from hybridrag.sources.website.reading import of_html

        if (await asyncio.to_thread(of_html, location, download.encoding_of(reply), is_start=False)).is_login:
            raise Unreadable("redirects to a login page. Give it a tokenSecret that works.")
    if day := day_of(download.modified_of(reply)):
        days[path] = day
    link = _link(entry.url, context.keep_query)
    return File(path, location, link, extension, encoding=download.encoding_of(reply), named=True)


def _link(url: str, kept: Collection[str]) -> str:
    pairs = [pair for pair in urlsplit(url).query.split("&") if unquote(pair.partition("=")[0]) in kept]
    return url.partition("?")[0] + (f"?{'&'.join(pairs)}" if pairs else "")
