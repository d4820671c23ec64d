"""What a crawl needs to know of a page, a sitemap or an llms.txt. The sync reads a page's text later."""

import gzip
import re
import zlib
from pathlib import Path

from lxml import etree
from markdown_it import MarkdownIt
from pydantic import BaseModel
from w3lib.encoding import html_to_unicode

from hybridrag.readers import limits
from hybridrag.readers.formats.html import parse
from hybridrag.readers.formats.html.noise import drop_unseen
from hybridrag.readers.model import Unreadable

AGENT = "hybridrag"
HTML_BYTES = 8 * limits.MIB
"""Links are taken from this much of a page."""
SITEMAP_BYTES = 50 * limits.MIB
"""The limit that the sitemap protocol sets."""
LOGIN_CHARACTERS = 1500
"""A page with more text than this is a document, whatever forms it has."""

_LOGIN_TITLE = re.compile(r"(?i)\b(sign|log)[ -]?(in|on)\b")
_RULE_WITH_VALUE = re.compile(r"(max-[a-z-]+|unavailable_after)\s*:\s*[^\s,;]*")
_AGENT_NAME = re.compile(r"\s*([a-z*][\w.-]*)\s*:")
_REFRESH = re.compile(r"(?i)\s*\d\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)")


class Pointers(BaseModel):
    """The links of a page or a list, with a page's title and flags. Links may be relative to `base`."""

    base: str = ""
    links: list[str] = []
    sitemaps: list[str] = []
    modified: dict[str, str] = {}
    """The date that a sitemap gives for each link."""
    canonical: str | None = None
    redirect: str | None = None
    title: str = ""
    is_login: bool = False
    noindex: bool = False


def says_noindex(rules: str) -> bool:
    """Reads one robots meta tag or X-Robots-Tag header. Rules after an agent's name are for that agent."""
    applies = True
    for rule in re.split("[,;]", _RULE_WITH_VALUE.sub("", rules.lower())):
        if named := _AGENT_NAME.match(rule):
            applies, rule = named[1] in (AGENT, "robots", "*"), rule[named.end() :]
        if applies and not {"noindex", "none"}.isdisjoint(rule.split()):
            return True
    return False


def of_html(file: Path, encoding: str | None, *, is_start: bool) -> Pointers:
    with file.open("rb") as stream:
        page = parse(html_to_unicode(encoding and f"charset={encoding}", stream.read(HTML_BYTES))[1])
    # Within `noscript`, a real page sends visitors to an apology. A stub, such as mike's, sends them on.
    is_stub = page.xpath("starts-with(normalize-space(//title), 'Redirect')")
    where = "//meta" if is_stub else "//head/meta"
    refresh = page.xpath(f"string({where}[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh']/@content)")
    links = page.xpath("//a[not(contains(@rel, 'nofollow'))]/@href | //frame/@src")
    found = Pointers(
        base=page.xpath("string(//base/@href)"),
        links=list(dict.fromkeys(link.partition("#")[0] for link in links)),
        canonical=page.xpath("string(//link[@rel = 'canonical']/@href)") or None,
        redirect=(match := _REFRESH.match(refresh)) and match[1],
        title=" ".join((page.findtext(".//title") or "").split())[:200],
        noindex=any(
            says_noindex(meta.get("content", ""))
            for meta in page.iter("meta")
            if meta.get("name", meta.get("http-equiv", "")).strip().lower()
            in ("robots", "x-robots-tag", AGENT)
        ),
    )
    drop_unseen(page)
    # A single sign-on asks for no password, but many a manual has a page about logging in.
    invites = _LOGIN_TITLE.search(f"{found.title} {page.xpath('string(//h1)')}")
    has_form = page.xpath("//form[translate(@method, 'POST', 'post') = 'post']")
    asks = page.xpath("//input[@type = 'password']") or (invites and (is_start or has_form))
    found.is_login = bool(asks) and len(" ".join(page.text_content().split())) < LOGIN_CHARACTERS
    return found


def of_sitemap(file: Path) -> Pointers:
    """Reads a sitemap. Any other file gives no links: some sites answer every address with a page."""
    content = file.read_bytes()
    try:
        if content.startswith(b"\x1f\x8b"):
            with gzip.open(file) as expanded:
                content = expanded.read(SITEMAP_BYTES)
        if not re.search(rb"<(\w+:)?(urlset|sitemapindex)\b", content[:4096]):
            return Pointers()
        root = etree.fromstring(content.strip(), etree.XMLParser(resolve_entities=False))
    except (etree.XMLSyntaxError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise Unreadable(f"is not a whole sitemap ({error!s:.100}). Generate it again.") from None
    links, sitemaps = ([*map(_text, root.iterfind(f"{{*}}{name}/{{*}}loc"))] for name in ("url", "sitemap"))
    dated = ((url.find("{*}loc"), url.findtext("{*}lastmod")) for url in root.iterfind("{*}url"))
    modified = {_text(link): day[:40] for link, day in dated if link is not None and day}
    return Pointers(links=links, sitemaps=sitemaps, modified=modified)


def _text(element: etree._Element) -> str:
    return "".join(element.itertext()).strip()


def of_llms_txt(file: Path) -> Pointers:
    blocks = MarkdownIt().parse(file.read_text("utf-8-sig", "replace"))
    opening = [token for block in blocks for token in block.children or () if token.type == "link_open"]
    return Pointers(links=[str(token.attrs["href"]) for token in opening])
