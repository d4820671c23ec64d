"""Which addresses belong to a site, and the path that each has in the source."""

from urllib.parse import unquote

import httpx

from hybridrag.readers.formats import format_of

INDEX = "index.html"
MAX_ADDRESS = 2048


class Site:
    """The addresses under one URL. If that names a page, such as `/docs/index.html`, its folder is used."""

    def __init__(self, url: str) -> None:
        given = httpx.URL(url)
        self._origin = given.copy_with(path="/")
        self.start = self.resolve(url, url) or url
        folder, _, last = given.path.rpartition("/")
        self._folder = f"{folder}/" if not last or ("." in last and format_of(last)) else f"{given.path}/"
        self.root = str(given.copy_with(path=self._folder))

    def resolve(self, base: str, link: str) -> str | None:
        """Returns a link's absolute URL without its fragment, or None if it is not a web address."""
        try:
            url = httpx.URL(base).join(link.strip())
            url = url.copy_with(fragment=None, raw_path=url.raw_path.removesuffix(b"?"))
            # Old links and sitemaps still say http.
            if (url.host, url.port, self._origin.scheme) == (self._origin.host, None, "https"):
                url = url.copy_with(scheme="https") if url.scheme == "http" else url
        except (httpx.InvalidURL, ValueError):
            return None
        return str(url) if url.scheme in ("http", "https") and len(str(url)) <= MAX_ADDRESS else None

    def is_on_host(self, url: str) -> bool:
        """Whether a URL has the site's scheme, host and port. No page is requested from another server."""
        return url.startswith(str(self._origin))

    def path_of(self, url: str) -> str | None:
        """Returns a URL's path in the source, or None outside the site. A folder is its `index.html`."""
        parsed = httpx.URL(url)
        if not (self.is_on_host(url) and f"{parsed.path}/".startswith(self._folder)):
            return None
        path = parsed.path[len(self._folder) :]
        if ".." in path.split("/"):
            return None
        if not path or path.endswith("/"):
            path += INDEX
        return f"{path}?{unquote(parsed.query.decode())}" if parsed.query else path
