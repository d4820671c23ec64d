"""Serves the page's files. They are public: all that it shows comes from the tools, with a token."""

import html
import mimetypes
from importlib.resources import files
from urllib.parse import quote

from starlette.responses import Response

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'self'; form-action 'none'; frame-ancestors 'none'; "
    # Not even the page's own script can turn a string into markup.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = {
    "content-security-policy": POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


def page_routes(prefix: str) -> dict[str, Response]:
    """Returns each file's response by path. The page's <base> lets it work without a trailing slash."""
    texts = {file.name: file.read_text("utf-8") for file in (files(__package__) / "files").iterdir()}
    base = html.escape(f"{quote(prefix)}/" if prefix else "./")
    start = texts.pop("index.html").replace("{base}", base)
    return {"": Response(start, headers=HEADERS, media_type="text/html")} | {
        f"/page/{name}": Response(text, headers=HEADERS, media_type=mimetypes.guess_type(name)[0])
        for name, text in texts.items()
    }
