"""Downloads a file from a web server, for the source kinds `urls` and `website`."""

import ssl
from pathlib import Path, PurePosixPath

import httpx
from w3lib.encoding import resolve_encoding

from hybridrag.readers import limits
from hybridrag.readers.formats import format_of
from hybridrag.readers.model import Unreadable, UnreadableForNow
from hybridrag.runtime.network import root_cause
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import SecretKey

MAX_BYTES = 1024 * limits.MIB
TIMEOUT_SECONDS = 600
REFUSED = (401, 402, 403, 451)
GONE = (404, 410)
NOT_DOWNLOADED = (TimeoutError, httpx.HTTPError, httpx.InvalidURL)

EXTENSIONS = {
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


def authorization(key: SecretKey | None, secrets: SecretReader) -> dict[str, str]:
    token = key and secrets(key).strip()
    if token and not (token.isascii() and token.isprintable()):
        raise UnreadableForNow("has a token that is not one line of ASCII. Mend its Secret.")
    return {"Authorization": f"Bearer {token}"} if token else {}


def why_not_downloaded(error: Exception) -> str:
    if isinstance(error, TimeoutError | httpx.TimeoutException):
        return "did not arrive in time."
    untrusted = isinstance(root_cause(error), ssl.SSLCertVerificationError)
    advice = "Add its CA to spec.network.caBundle." if untrusted else "Check the address and spec.network."
    return f"cannot be downloaded ({type(error).__name__}). {advice}"


def why_refused(status: int) -> str:
    return f"answered {status}. Check {'its tokenSecret' if status in {401, 403} else 'the address'}."


def media_type_of(reply: httpx.Response) -> str:
    return str(reply.headers.get("Content-Type", "")).partition(";")[0].strip().lower()


def encoding_of(reply: httpx.Response) -> str | None:
    return resolve_encoding(reply.charset_encoding or "")


def modified_of(reply: httpx.Response) -> str | None:
    """The reply's Last-Modified, unless that is this very second: the file is made up, or may change."""
    modified: str | None = reply.headers.get("Last-Modified")
    return modified if modified != reply.headers.get("Date") else None


async def save(reply: httpx.Response, location: Path, limit: int = MAX_BYTES) -> None:
    too_large = Unreadable(f"is over the limit of {limits.in_mib(limit)} for a download. Use a volume.")
    if int(reply.headers.get("Content-Length", 0)) > limit:
        raise too_large
    with location.open("wb") as file:
        async for chunk in reply.aiter_bytes():
            if file.tell() + len(chunk) > limit:
                raise too_large
            file.write(chunk)


def missing_extension(name: str, media_type: str) -> str:
    """Returns the extension to add to a path so that it names the file's format, or "" if it does."""
    by_type = EXTENSIONS.get(media_type)
    format = format_of(name)
    # A name such as page.php is that of the program that answered.
    is_program = format and format.may_hold_secrets and by_type not in {None, ".txt"}
    if not PurePosixPath(name).suffix or not format or is_program:
        if not by_type:
            raise Unreadable(f"is {media_type or 'of no stated type'}, which is not a format that is read.")
        return by_type if name and not name.endswith("/") else f"/index{by_type}"
    if by_type == ".html" and format is not format_of("page.html"):
        raise Unreadable(
            "answered with a web page, such as a login or a preview. Give the raw file's address."
        )
    return ""
