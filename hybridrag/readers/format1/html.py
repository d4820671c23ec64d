"""The text of a web page, without its navigation and scripts."""

import re
from collections.abc import Iterator

from lxml import etree, html

from hybridrag.readers.format1 import single_document
from hybridrag.readers.formats import Input
from hybridrag.readers.formats.text import text_of
from hybridrag.readers.model import Item, Unreadable

_FURNITURE_TAGS = {
    "button",
    "head",
    "iframe",
    "nav",
    "noscript",
    "script",
    "select",
    "style",
    "svg",
    "template",
}
_FURNITURE_ROLES = {"banner", "contentinfo", "navigation", "search"}
# Sphinx, DocBook and hand-written pages mark navigation by class or id alone.
_FURNITURE_NAMES = {
    *("breadcrumb", "breadcrumbs", "headerlink", "nav", "navbar"),
    *("navfooter", "navheader", "navigation", "sphinxsidebar"),
}
_SEPARATORS = {
    **dict.fromkeys(
        ["article", "aside", "blockquote", "details", "dl", "figure", "footer", "header"], "\n\n"
    ),
    **dict.fromkeys(
        ["h1", "h2", "h3", "h4", "h5", "h6", "hr", "ol", "p", "pre", "section", "table", "ul"], "\n\n"
    ),
    **dict.fromkeys(["address", "br", "caption", "dd", "div", "dt", "figcaption", "legend", "li"], "\n"),
    **dict.fromkeys(["summary", "tr"], "\n"),
}
_SPACE = re.compile(r"\s+")


def read_html(file: Input) -> Iterator[Item]:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # libxml2 drops what follows these tags, where a browser shows it.
    source = re.sub(r"(?i)</(body|html)\s*>", "", text_of(file))
    page = etree.fromstring(source.encode() or b" ", parser)
    if page is None:
        return
    if fatal := parser.error_log.filter_from_fatals():
        raise Unreadable(f"cannot be read past line {fatal[0].line}: {fatal[0].message.strip()}.")
    title = (page.findtext("head/title") or "").strip()
    content = next(iter(page.xpath("(//main | //*[@role='main'])[not(@hidden)]")), page)
    for element in [element for element in content.iterdescendants() if _is_furniture(element)]:
        element.drop_tree()
    heading = content.find(".//h1")
    title = title or ("" if heading is None else _text(heading))
    yield from single_document(file.path, title, _text(content))


def _is_furniture(element: html.HtmlElement) -> bool:
    if element.tag in {"header", "footer"}:
        return not element.xpath(
            "ancestor::article | ancestor::main | ancestor::section | ancestor::*[@role='main']"
        )
    names = f"{element.get('class', '')} {element.get('id', '')}".lower().split()
    return (
        element.tag in _FURNITURE_TAGS
        or element.get("role") in _FURNITURE_ROLES
        # A section about navigation has that id too, and a heading or paragraphs to show for it.
        or (not _FURNITURE_NAMES.isdisjoint(names) and _is_mostly_links(element))
    )


def _is_mostly_links(element: html.HtmlElement) -> bool:
    return not element.xpath("descendant-or-self::*[self::p or self::h1 or self::h2][not(.//a)]") and bool(
        element.xpath("descendant-or-self::a[@href]")
    )


def _text(root: html.HtmlElement) -> str:
    parts: list[str] = []
    gap = ""
    preformatted = 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        starts = event == "start"
        if element.tag == "pre":
            preformatted += 1 if starts else -1
        cell = " | " if starts and element.tag in {"td", "th"} else ""
        gap = _wider(gap, _SEPARATORS.get(element.tag, cell))
        text = (element.text if starts else element is not root and element.tail) or ""
        if not preformatted:
            text = _SPACE.sub(" ", text)
            gap = _wider(gap, " " if text.startswith(" ") else "")
        if words := text if preformatted else text.strip():
            parts += [gap, words]
            gap = " " if not preformatted and text.endswith(" ") else ""
    return "".join(parts[1:]).strip()


def _wider(one: str, other: str) -> str:
    return max(one, other, key=["", " ", " | ", "\n", "\n\n"].index)
