"""What a reader sees of the tags of Hugo, Liquid and JSX: at most a label."""

import re
from collections.abc import Mapping

_NAME = re.compile(r"\s*(/|end)?\s*([\w./-]*)")
_ARGUMENT = re.compile(
    r"""(?:([\w-]+)\s*=\s*\{?\s*)?(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`|([^\s"'`{}]+))"""
)
_LABELS = re.compile(
    r"text|title|label|header|heading|caption|alt|summary|content|description|message|state|\w*version"
)
_NOTICES = {"note", "info", "tip", "important", "caution", "warning", "danger"}
_UNKNOWN = "…"
"""Stands for a value that only the site's settings know."""
_TAG = re.compile(r"(?s)\{\{[<%]((?:(?!\{\{[<%]).)*?)[>%]\}\}|\{%-?((?:(?!\{%).)*?)-?%\}|\{\{[^{}\n]*\}\}")


def without_tags(text: str, front_matter: Mapping[str, str]) -> str:
    def shown(tag: re.Match[str]) -> str:
        if tag.lastindex:
            return shown_of_tag(tag[tag.lastindex], front_matter)
        return shown_of_value(tag[0], front_matter)

    return _TAG.sub(shown, text)


def shown_of_tag(inside: str, front_matter: Mapping[str, str]) -> str:
    """Returns the text that a tag shows. `inside` is its name and arguments."""
    start = _NAME.match(inside)
    assert start
    closes, name = start[1], start[2].lower()
    arguments = [
        (key, "".join(value)) for key, *value in _ARGUMENT.findall(inside[start.end() :].rstrip("/ "))
    ]
    named = {key: value for key, value in arguments if key}
    first = next((value for key, value in arguments if not key), "")
    if closes or name == "tabs":
        return ""
    if name in {"else", "elsif", "elif", "when"}:
        return " / "
    if name.endswith("field"):  # A parameter in the reference of an API.
        return ", ".join(f"{key}: {value}" for key, value in named.items()) + " "
    if name in {"param", "skew"}:
        return front_matter.get(first.casefold(), _UNKNOWN)
    labels = [value for key, value in named.items() if _LABELS.fullmatch(key)]
    if first and name in {"ref", "relref", "link", "post_url"}:
        return first
    if first and not labels and name in {"tab", "heading", "details", "expand"}:
        labels = [first]
    if not labels and name in {"tab", "tabitem", "glossary_tooltip"}:
        labels = [named[key] for key in ("name", "value", "term_id") if key in named]
    if notice := next((word for word in (name, first, *named.values()) if word in _NOTICES), None):
        return " ".join([f"{notice.capitalize()}:", *labels, ""])
    is_in_a_sentence = name.endswith("tooltip") or "text" in named or inside.endswith("/")
    return ", ".join(dict.fromkeys(labels)) + ("" if is_in_a_sentence or not labels else " ")


def shown_of_value(whole: str, front_matter: Mapping[str, str]) -> str:
    """Fills in Jekyll's values. Any other {{ … }} is kept, as it is likely an example, such as Helm's."""
    inside = whole.strip("{}- ")
    if literal := re.fullmatch(r"""["']([^"']*)["']\s*\|.*url.*""", inside):
        return literal[1]
    if known := re.match(r"(site|page|include)\.([\w.]+)", inside):
        unknown = "" if "url" in known[2] else _UNKNOWN
        return front_matter.get(known[2].casefold(), unknown) if known[1] == "page" else unknown
    return whole
