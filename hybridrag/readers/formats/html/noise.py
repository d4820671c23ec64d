"""Removes what is not a page's content: hidden elements, template tags, and boilerplate such as menus."""

import re

from lxml.html import HtmlElement

from hybridrag.readers.formats.templates import without_tags

_UNSEEN_TAGS = {"datalist", "head", "iframe", "noscript", "rp", "script", "style", "template", "title"}
_UNSEEN_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all")
_UNSEEN_CLASSES = {"d-none", "hidden", "modal", "screen-reader-text", "sr-only", "visually-hidden"}
# As in "hidden md:block" and "d-none d-lg-block".
_SHOWN_WHEN_WIDE = re.compile(r"\b(sm|md|lg|xl)[:-](block|flex|grid|inline|table)")

_COMMENTS_OF_GOOGLE_DOCS = (
    "//sup[a[starts-with(@href, '#cmnt')]] | //div[p/a[starts-with(@href, '#cmnt_ref')]]"
)

_AT_RULE = re.compile(r"@[^{};]*+\{(?:[^{}]++|\{[^{}]*+\})*+\}")
_CLASS_RULE = re.compile(r"(?:^|(?<=[};/]))\s*+\w*+\.([\w-]++)\s*+\{([^{}]*+)\}")
_MEANINGFUL = re.compile(r"line-through|vertical-align\s*:\s*su|display\s*:\s*none")

_BOILERPLATE_ROLES = {"banner", "contentinfo", "menu", "menubar", "navigation", "search", "toolbar"}
# Many generators and hand-written pages mark navigation by class or id alone.
_BOILERPLATE_NAME = re.compile(
    r"(?i)(^|[-_ ])(breadcrumbs?|dropdown|headerlink|menu|nav(bar|footer|header|igation)?|pager|pagination"
    r"|(sphinx)?sidebar|toc|editsection|skip-link"
    r"|(language|lang|version)[-_]?(switcher|selector|picker))($|[-_ ])"
)


def _apply_class_rules(page: HtmlElement) -> None:
    """Inlines the style sheet, where Google Docs and Word say what is struck, raised or hidden."""
    sheet = _AT_RULE.sub("", "".join(page.xpath("//style[not(@media)]/text()")))
    rules = {name: rule for name, rule in _CLASS_RULE.findall(sheet) if _MEANINGFUL.search(rule)}
    for element in page.xpath("//*[@class]") if rules else ():
        # A second class may be what shows it, as in "panel open".
        classes = element.get("class").split()
        styles = [rules[name] for name in classes if name in rules]
        if len(classes) > 1:
            styles = [_UNSEEN_STYLE.sub("", style) for style in styles]
        element.set("style", ";".join([*styles, element.get("style", "")]))


def drop_template_tags(page: HtmlElement) -> None:
    """Removes Hugo's and Liquid's tags, except in code, where they are what the page is about."""
    outside_code = "not(ancestor::*[self::pre or self::code or self::tt or self::style or self::script])"
    for text in page.xpath(f"//text()[contains(., '{{{{') or contains(., '{{%')][{outside_code}]"):
        setattr(text.getparent(), "tail" if text.is_tail else "text", without_tags(text, {}))


def drop_unseen(root: HtmlElement) -> None:
    _apply_class_rules(root)
    comments = root.xpath(_COMMENTS_OF_GOOGLE_DOCS)
    for element in [*comments, *(element for element in root.iterdescendants() if _is_unseen(element))]:
        element.drop_tree()


def _is_unseen(element: HtmlElement) -> bool:
    if element.tag in _UNSEEN_TAGS or (element.tag == "dialog" and element.get("open") is None):
        return True
    if not element.attrib or element.tag == "body":
        return False
    classes = element.get("class", "")
    is_hidden = (
        element.get("hidden") not in {None, "until-found"}
        or _UNSEEN_STYLE.search(element.get("style", ""))
        or (not _UNSEEN_CLASSES.isdisjoint(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes))
    )
    # Another tab is one click away, and a formula is hidden behind its drawing.
    is_offered = (
        element.get("role") == "tabpanel" or "tab-pane" in classes or element.find("math") is not None
    )
    if is_hidden and element.tag in {"td", "th"} and "visibility" in element.get("style", ""):
        element.clear()  # It still takes its place in the row.
        return False
    return bool(is_hidden and not is_offered) or classes == "katex-html"


def drop_boilerplate(content: HtmlElement) -> None:
    for element in [element for element in content.iterdescendants() if _is_boilerplate(element)]:
        element.drop_tree()


def _is_boilerplate(element: HtmlElement) -> bool:
    if element.tag == "header" and element.xpath(".//h1[not(a)][count(//h1) = 1]"):
        return False
    if element.tag in {"header", "footer"}:
        return not element.xpath("ancestor::*[self::article or self::main or self::section or @role='main']")
    if element.tag == "button":  # Unless it names a section or a tab, or a sentence speaks of it.
        names = "@aria-controls | @role[. = 'tab'] | parent::h2 | parent::h3 | parent::h4"
        return not element.xpath(f"{names} | parent::p/text()[normalize-space()]")
    if element.tag == "select":
        return element.get("onchange") is not None
    if element.tag in {"ul", "ol"} and element.xpath("li/a[@hreflang]"):
        return _is_mostly_links(element)
    # A section about navigation has that id too, and a heading or paragraphs to show for it.
    is_named = _BOILERPLATE_NAME.search(f"{element.get('class', '')} {element.get('id', '')}")
    return (
        element.tag == "nav"
        or element.get("role") in _BOILERPLATE_ROLES
        or bool(is_named and _is_mostly_links(element))
    )


def _is_mostly_links(element: HtmlElement) -> bool:
    if element.xpath(
        "ancestor::p[1][text()[normalize-space()]] | ancestor-or-self::*[self::h1 or self::h2 or self::h3]"
    ):
        return "headerlink" in element.get("class", "")
    linked = sum(len(link.text_content().strip()) for link in element.xpath("descendant-or-self::a[@href]"))
    return linked > 0.6 * len(" ".join(element.text_content().split()))
