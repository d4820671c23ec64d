"""Web pages. The readers of other structured formats also build HTML, and convert it with `to_markdown`."""

import re
from collections.abc import Iterator

from lxml import etree, html
from w3lib.encoding import html_body_declared_encoding

from hybridrag.currency.dates import day_of, stated_day
from hybridrag.readers import limits
from hybridrag.readers.formats import Input, real_title, single_document
from hybridrag.readers.formats.front_matter import split_front_matter
from hybridrag.readers.formats.html.convert import to_markdown
from hybridrag.readers.formats.html.noise import drop_boilerplate, drop_template_tags, drop_unseen
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item, Unreadable

_LINKED_DATE = re.compile(r'"(dateModified|datePublished)"\s*:\s*"([^"]+)"')
_DECLARED_WITHIN = 4096
# libxml2 drops what follows these tags, where a browser shows it. lxml cannot edit control characters.
_IN_THE_WAY = re.compile(r"(?i)</(body|html)\s*>|\x1b\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def read_html(file: Input) -> Iterator[Item]:
    front, source = split_front_matter(page_text(file))
    page = parse(source)
    drop_template_tags(page)
    stated = str(front.get("title") or page.findtext("head/title") or "")
    updated = _updated(page)
    drop_unseen(page)
    content = next(iter(page.xpath("//main | //*[@role='main']")), page)
    drop_boilerplate(content)
    heading = next((element.text_content().rstrip("¶# \n") for element in content.iter("h1")), None)
    return single_document(file.path, real_title(stated, heading), to_markdown(content), updated=updated)


def _updated(page: html.HtmlElement) -> str | None:
    """The date in a page's meta tags or its schema.org data, or else where MkDocs shows it."""
    stated = dict(_LINKED_DATE.findall("".join(page.xpath("//script[@type = 'application/ld+json']/text()"))))
    for tag in page.iter("meta", "time"):
        name = tag.get("itemprop") or tag.get("property") or tag.get("name") or tag.get("http-equiv")
        stated.setdefault(name or "", tag.get("content") or tag.get("datetime"))
    shown = page.xpath("//*[contains(@class, 'git-revision-date-localized-plugin')]/text()")
    return stated_day(stated) or next(filter(None, map(day_of, shown)), None)


def page_text(file: Input) -> str:
    declared = html_body_declared_encoding(file.stream.read(_DECLARED_WITHIN))
    file.stream.seek(0)
    # A declaration that reads as ASCII is not in UTF-16, so browsers take it for UTF-8.
    return text_of(file, declared and re.sub("utf-16.*", "utf-8", declared))


def html_as_markdown(source: str) -> str:
    return to_markdown(visible_html(source))


def visible_html(source: str) -> html.HtmlElement:
    """Parses HTML, and drops what a browser would not show."""
    page = parse(source)
    drop_unseen(page)
    for frame in page.iter("html", "body"):
        frame.tag = "div"
    return page


def parse(source: str) -> html.HtmlElement:
    limits.check(source.count("<"), limits.TAGS, "tags of HTML")
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    source = _IN_THE_WAY.sub("", source)
    page = etree.fromstring(source.encode() or b" ", parser)
    if fatal := parser.error_log.filter_from_fatals():
        raise Unreadable(
            f"cannot be read past line {fatal[0].line}: {fatal[0].message.split(',')[0].strip()}."
        )
    return html.Element("html") if page is None else page
