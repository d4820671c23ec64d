"""The source kind `urls`. An address's query may be a credential, so only what `keepQuery` names is shown."""

import asyncio
import ssl
from collections import Counter
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import httpx
from w3lib.encoding import resolve_encoding

from hybridrag.documents import limits
from hybridrag.documents.formats import format_of
from hybridrag.documents.model import File, Problem, Unreadable
from hybridrag.documents.walk import Listing
from hybridrag.errors import Unavailable
from hybridrag.runtime.network import root_cause
from hybridrag.sources.base import Fetched, SourceKind, Workplace
from hybridrag.spec import Download, KeyReference

MAX_BYTES = 1024 * limits.MIB
TIMEOUT_SECONDS = 600
AT_ONCE = 4

_EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
    "text/csv": ".csv",
    "application/json": ".json",
    "application/jsonl": ".jsonl",
    "application/x-ndjson": ".jsonl",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.oasis.opendocument.text": ".odt",
}


class UrlsSource(SourceKind[list[Download]]):
    """Files that are downloaded one by one."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [download.token_secret for download in self.settings if download.token_secret]

    async def fetch(self, workplace: Workplace) -> Fetched:
        return Fetched(await _download_all(workplace, self.settings))


async def _download_all(workplace: Workplace, downloads: list[Download]) -> Listing:
    turn = asyncio.Semaphore(AT_ONCE)

    async def fetch(number: int, path: str, download: Download) -> File | Problem:
        try:
            async with turn, asyncio.timeout(TIMEOUT_SECONDS):
                return await _download(workplace, download, path, workplace.scratch / str(number))
        except (TimeoutError, httpx.TimeoutException):
            cause = "did not arrive in time."
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            untrusted = isinstance(root_cause(error), ssl.SSLCertVerificationError)
            cure = (
                "Add its CA to spec.network.caBundle." if untrusted else "Check the address and spec.network."
            )
            cause = f"cannot be downloaded ({type(error).__name__}). {cure}"
        except (Unreadable, Unavailable) as error:
            cause = str(error)
        return Problem(path, cause, transient=True)

    wanted = [
        (path, download) for path, download in _by_path(downloads).items() if workplace.patterns.admits(path)
    ]
    fetched = await asyncio.gather(*(fetch(number, *item) for number, item in enumerate(wanted)))
    files = [item for item in fetched if isinstance(item, File)]
    problems = [item for item in fetched if isinstance(item, Problem)]
    if problems and not files:
        raise Unavailable(f"No file could be downloaded. {problems[0]}")
    return Listing(files, problems=problems)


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


async def _download(workplace: Workplace, download: Download, path: str, location: Path) -> File:
    token = download.token_secret and workplace.secrets(download.token_secret).strip()
    if token and not (token.isascii() and token.isprintable()):
        raise Unreadable("has a token that is not one line of ASCII. Mend its Secret.")
    http = workplace.http.to(download.url, workplace.network, workplace.secrets)
    # httpx drops this header when a redirect leaves the server.
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    async with http.stream("GET", download.url, headers=headers, follow_redirects=True, timeout=60) as reply:
        if reply.status_code != 200:
            cure = "Check its tokenSecret." if reply.status_code in {401, 403} else "Check the address."
            raise Unreadable(f"answered {reply.status_code}. {cure}")
        media_type = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        extension = _extension(path, media_type, workplace.markdown)
        too_large = Unreadable(
            f"is over the limit of {limits.in_mib(MAX_BYTES)} for a download. Use a volume."
        )
        if int(reply.headers.get("Content-Length", 0)) > MAX_BYTES:
            raise too_large
        with location.open("wb") as file:
            async for chunk in reply.aiter_bytes():
                if file.tell() + len(chunk) > MAX_BYTES:
                    raise too_large
                file.write(chunk)
    declared = resolve_encoding(reply.charset_encoding or "") if workplace.markdown else None
    link = _link(download.url, workplace.keep_query)
    return File(path, location, link, extension, encoding=declared, named=True)


def _link(url: str, kept: Collection[str]) -> str:
    pairs = [pair for pair in urlsplit(url).query.split("&") if unquote(pair.partition("=")[0]) in kept]
    return url.partition("?")[0] + (f"?{'&'.join(pairs)}" if pairs else "")


def _extension(path: str, media_type: str, markdown: bool) -> str:
    """What the path lacks to name its format."""
    name = path.partition("/")[2]
    by_type = _EXTENSIONS.get(media_type)
    format = format_of(name, markdown)
    # A name such as page.php is that of the program that answered.
    is_program = format and format.may_hold_secrets and by_type not in {None, ".txt"}
    if not PurePosixPath(name).suffix or not format or is_program:
        if not by_type:
            raise Unreadable(f"is {media_type or 'of no stated type'}, which is not a format that is read.")
        return by_type if name and not name.endswith("/") else f"/index{by_type}"
    if by_type == ".html" and format is not format_of("page.html", markdown):
        raise Unreadable(
            "answered with a web page, such as a login or a preview. Give the raw file's address."
        )
    return ""
