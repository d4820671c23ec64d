"""Builds the HTML of an office document, whose lists and emphasis are properties of flat paragraphs."""

import re
from collections.abc import Iterable

from lxml import html
from lxml.html import HtmlElement

from hybridrag.readers.formats.markup import PAGE_LABEL

BULLET = "•"


def child(parent: HtmlElement, tag: str, text: str | None = None, **attributes: str) -> HtmlElement:
    parent.append(element := html.Element(tag, attributes))
    element.text = text
    return element


def write(parent: HtmlElement, text: str, tags: Iterable[str] = ()) -> None:
    """Appends text inside `tags`. It reuses open tags, since an editor may split a word into runs."""
    for tag in tags:
        last = next(reversed(parent), None)
        parent = last if last is not None and last.tag == tag and not last.tail else child(parent, tag)
    if (last := next(reversed(parent), None)) is None:
        parent.text = (parent.text or "") + text
    else:
        last.tail = (last.tail or "") + text


def code_line(parent: HtmlElement) -> HtmlElement:
    last = next(reversed(parent), None)
    return child(last if last is not None and last.tag == "pre" else child(parent, "pre"), "div")


def list_item(parent: HtmlElement, depth: int, label: str) -> HtmlElement:
    """Adds an item to the list that `parent` ends with. A label that Markdown cannot count becomes text."""
    last = next(reversed(parent), None)
    while last is not None and int(last.get("data-depth", depth)) < depth:
        parent = last[-1]
        last = next(reversed(parent), None)
    number = re.fullmatch(r"([1-9]\d{0,8})\.", label)
    follows = (
        last is not None and last.get("data-depth") and last.get("data-next") == (number[1] if number else "")
    )
    if not follows:
        last = child(parent, "ol", start=number[1]) if number else child(parent, "ul")
        last.set("data-depth", str(depth))
    assert last is not None
    last.set("data-next", str(int(number[1]) + 1) if number else "")
    return child(last, "li", "" if number or label == BULLET else f"{label} ")


def add_margins(parent: HtmlElement, margins: Iterable[HtmlElement]) -> None:
    """Adds each line of the headers and footers once. Their page numbers must already be written as #."""
    paragraphs = (paragraph for margin in margins for paragraph in margin.iter("p", "li", "h1", "h2", "h3"))
    lines = (PAGE_LABEL.sub("", " ".join(one.text_content().split())).strip(" -–|·") for one in paragraphs)
    for line in dict.fromkeys(lines):
        if not re.fullmatch(r"(?i)(page)?[\s\d]{0,5}(of)?", line):
            child(parent, "p", line)
