"""The properties that a paragraph or a run has through its style, and the labels of Word's lists."""

from collections import defaultdict
from functools import cache
from typing import Any

from hybridrag.readers.formats.html.builder import BULLET
from hybridrag.readers.formats.list_labels import ListCounter, ListLevel
from hybridrag.readers.formats.markup import TICKED, UNTICKED, in_unicode

Properties = dict[str, str]

_NUMERALS = {
    "decimalZero": "01",
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
}
_LONGEST_ANCESTRY = 20


def properties(element: Any) -> Properties:
    """Returns the value of each setting in a `pPr` or an `rPr`. One that is switched off is empty."""
    settings = () if element is None else [*element, *element.iterfind("numPr/*")]
    values = {setting.tag: setting.get("val") or setting.get("ascii") or "on" for setting in settings}
    return {name: "" if value in {"false", "off"} else value for name, value in values.items()}


def is_on(settings: Properties, *names: str) -> bool:
    return any(settings.get(name, "") not in {"", "0"} for name in names)


class Styles:
    def __init__(self, roots: list[Any]) -> None:
        self._styles = {style.get("styleId"): style for root in roots for style in root.iter("style")}
        self.of = cache(self._of)

    def _of(self, id: str | None, kind: str, depth: int = 0) -> Properties:
        if (style := self._styles.get(id)) is None or depth > _LONGEST_ANCESTRY:
            return {}
        own = properties(style)
        # Word translates a style's id. Its name stays in English.
        named = {"name": own.get("name", "").lower()}
        return self._of(own.get("basedOn"), kind, depth + 1) | properties(style.find(kind)) | named


class Numbering:
    def __init__(self, roots: list[Any]) -> None:
        abstract = [one for root in roots for one in root.iter("abstractNum")]
        self._by_id = {one.get("abstractNumId"): one for one in abstract}
        self._by_style = {
            properties(one).get("styleLink"): one for one in abstract if one.find("styleLink") is not None
        }
        self._lists = {one.get("numId"): one for root in roots for one in root.iter("num")}
        self._counts: defaultdict[str, ListCounter] = defaultdict(ListCounter)
        self._begun: set[tuple[str, int]] = set()
        self._definition = cache(self._define)

    def next_label(self, paragraph: Properties) -> tuple[int, str]:
        """Returns a paragraph's depth and label. The label is empty if it is not in a list."""
        id = paragraph.get("numId", "")
        if not (definition := self._definition(id)):
            return 0, ""
        shared, levels, depths = definition
        depth = int(paragraph.get("ilvl") or depths.get(paragraph.get("pStyle", ""), 0))
        if depth not in levels:
            return 0, ""
        # Lists with one definition count on from each other, unless one says that it starts again.
        restart = None
        if (id, depth) not in self._begun:
            self._begun.add((id, depth))
            restart = self._lists[id].xpath("lvlOverride[@ilvl=$depth]/startOverride/@val", depth=depth)
        return depth, self._counts[shared].next_label(levels, depth, int(restart[0]) if restart else None)

    def _define(self, id: str) -> tuple[str, dict[int, ListLevel], dict[str, int]] | None:
        own = self._lists.get(id)
        if (shared := self._by_id.get(properties(own).get("abstractNumId"))) is None:
            return None
        shared = self._by_style.get(properties(shared).get("numStyleLink"), shared)
        found = {int(level.get("ilvl", 0)): level for level in [*shared.iter("lvl"), *own.iter("lvl")]}  # type: ignore[union-attr]
        depths = {style: depth for depth, level in found.items() for style in level.xpath("pStyle/@val")}
        return shared.get("abstractNumId"), {depth: _level(level) for depth, level in found.items()}, depths


def _level(level: Any) -> ListLevel:
    settings, template = properties(level), "".join(level.xpath("lvlText/@val"))
    if settings.get("numFmt") == "bullet":
        bullet = in_unicode(template, properties(level.find("rPr")).get("rFonts"))
        return ListLevel(bullet if bullet in {TICKED, UNTICKED, "☒"} else BULLET)
    return ListLevel(
        template, _NUMERALS.get(settings.get("numFmt", ""), "1"), int(settings.get("start") or 0)
    )
