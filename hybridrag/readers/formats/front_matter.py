"""The block of YAML or TOML at the top of a Markdown file, or of a page for a site generator."""

import json
import re
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

import yaml

from hybridrag.readers.formats import Input, plain_name
from hybridrag.readers.formats.text import decoded
from hybridrag.readers.model import Unreadable

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$\n*", re.DOTALL | re.MULTILINE)
_STARTS_WITH_A_KEY = re.compile(r"(?:#.*\n)*[\w-]+[ \t]*[:=]")
# A value that an editor's template, or the site's generator, has yet to fill in.
_UNFILLED = re.compile(r"""(?m)^([ \t]*(?:[\w-]+[ \t]*:|-)[ \t]+)(?:\{\{|<%|\{%).*$|^[ \t]*(?:\{%|<%).*$""")

_PAGES = {".md", ".markdown", ".mdx", ".html", ".htm", ".xhtml", ".rst", ".adoc", ".asciidoc", ".ipynb"}
_SETTING = re.compile(r"(?m)^(\w+)[ \t]*[:=][ \t]*(\S+)")
_ATTRIBUTE = re.compile(r"(?m)^:(?:page-)?([\w-]+):[ \t]+(\S.*)")
"""A setting in the header of an AsciiDoc or reStructuredText page."""
_CELL_TEXT = re.compile(r'"source"\s*:\s*')
_WITHIN_CHARACTERS = 1_000_000
_YES, _NO = {"true", "yes", "y", "on", "1"}, {"false", "no", "n", "off", "0"}
_UNPUBLISHED = {"draft": _YES, "published": _NO, "publish": _NO}


def settings_of(name: str, file: Input) -> list[tuple[str, Any]]:
    """Reads the settings at the top of a page, in any format. The stream is left at its start."""
    if (extension := plain_name(name).suffix.lower()) not in _PAGES:
        return []
    start = _start(extension, file).lstrip("\ufeff \t\n")
    file.stream.seek(0)
    return list(_settings(start))


def why_unpublished(name: str, settings: list[tuple[str, Any]]) -> str | None:
    """Names what keeps a page off its site, if anything does."""
    if "_drafts" in PurePosixPath(name).parts and plain_name(name).suffix.lower() in _PAGES:
        return "is not published: it is in a folder named _drafts"
    for key, value in settings:
        if (said := str(value).strip("\"' ").lower()) in _UNPUBLISHED.get(key.lower(), ()):
            return f"is not published: its front matter says `{key}: {said}`"
    return None


def _start(extension: str, file: Input) -> str:
    text = decoded(file)
    text.reconfigure(errors="replace")
    start = text.read(_WITHIN_CHARACTERS)
    # Quarto keeps a notebook's front matter in its first cell.
    if extension == ".ipynb" and (cell := _CELL_TEXT.search(start)):
        with suppress(ValueError, TypeError):
            return "".join(json.JSONDecoder().raw_decode(start, cell.end())[0])
    return start


def _settings(start: str) -> Iterable[tuple[str, Any]]:
    """Returns a page's settings, even from damaged front matter. The format's reader reports the damage."""
    if start.startswith("{"):  # Hugo also takes JSON.
        with suppress(ValueError):
            return dict(json.JSONDecoder().raw_decode(start)[0]).items()
    try:
        front = split_front_matter(start)[0]
    except Unreadable:
        return _SETTING.findall(start.partition(f"\n{start[:3]}")[0])
    return [*front.items(), *_ATTRIBUTE.findall(start.partition("\n\n")[0])]


def _without_unfilled_values(text: str) -> str:
    if not (block := _FRONT_MATTER.match(text)):
        return text
    return _UNFILLED.sub(r"\1", block[0]) + text[block.end() :]


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    text = _without_unfilled_values(text)
    if not (block := _FRONT_MATTER.match(text)):
        return {}, text
    try:
        # BaseLoader keeps every value as typed: 1.10 is not a float, and NO is not false.
        front = yaml.load(block[2], yaml.BaseLoader) if block[1] == "---" else tomllib.loads(block[2])
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        if not _STARTS_WITH_A_KEY.match(block[2]):
            return {}, text
        detail = str(error)
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            detail = f"line {error.problem_mark.line + 2}: {error.problem}"
        raise Unreadable(
            f"has front matter that cannot be read ({detail}). Mend it; a value with a colon needs quotes."
        ) from error
    if isinstance(front, dict) or not block[2].strip():
        return front or {}, text[block.end() :]
    # Two horizontal rules with prose between them.
    return {}, text
