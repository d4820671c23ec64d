"""What a page says only through styles and classes, put into its tags and text."""

import re

from lxml import html
from lxml.html import HtmlElement

from hybridrag.readers.formats.markup import TICKED, UNTICKED, in_unicode

_AS_TAGS = {
    "del": re.compile(r"text-decoration[^;]*line-through|(^| )(line-through|strike(through)?)( |$)"),
    "sup": re.compile(r"vertical-align\s*:\s*super|mso-text-raise\s*:\s*[2-9]"),
    "sub": re.compile(r"vertical-align\s*:\s*sub"),
}
_BLOCK = re.compile(r"display\s*:\s*block")
_FONT = re.compile(r"""font-family\s*:\s*["']?([^;,"']+)""")
_NUMERALS = re.compile(r"(lower|upper)-?(alpha|latin|roman)")
# As Notion writes them.
_BOXES = {"checkbox-on": TICKED, "checkbox-off": UNTICKED}


def write_out_styles(root: HtmlElement) -> None:
    for element in root.xpath(".//*[@style or @class or @face]"):
        looks = f"{element.get('style', '')}; {element.get('class', '')}".lower()
        if font := element.get("face") or "".join(_FONT.findall(looks)[:1]):
            element.text = element.text and in_unicode(element.text, font.strip())
        if element.tag == "span" and _BLOCK.search(looks):
            element.tag = "div"
        if element.tag == "ol" and (numerals := _NUMERALS.search(looks)):
            first = "i" if numerals[2] == "roman" else "a"
            element.set("type", first.upper() if numerals[1] == "upper" else first)
        if not element.text and not len(element) and element.tag in {"i", "span", "div"}:
            _name_icon(element)
        for tag, pattern in _AS_TAGS.items():
            if element.tag != tag and pattern.search(looks):
                inner = html.Element(tag)
                inner.text, inner[:], element.text = element.text, list(element), None
                element.append(inner)
    for task in root.xpath(".//li[@data-inline-task-id]"):  # Confluence
        task.text = f"{TICKED if 'checked' in task.classes else UNTICKED} {task.text or ''}"


def _name_icon(icon: HtmlElement) -> None:
    name = next((box for kind, box in _BOXES.items() if kind in icon.classes), None)
    if icon.xpath("parent::td"):
        name = name or icon.get("aria-label") or icon.get("title")
    if name:
        icon.tag, icon.text = "span", name
