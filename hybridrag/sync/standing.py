"""What a file's surroundings say about its documents: their date, their age among versions, their page."""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Self

from hybridrag.currency.paths import Placing, is_archived, placings
from hybridrag.index.languages import likeliest_language
from hybridrag.passages.words import stems
from hybridrag.readers.model import Parsed
from hybridrag.readers.walk import Patterns
from hybridrag.records import Edition
from hybridrag.values import fingerprint

MOST_FIGURES = 50


@dataclass(frozen=True)
class Standing:
    """What is known of a file before it is read."""

    updated: str | None = None
    """The date that its source gives it."""
    outdated: bool | None = None
    """None leaves it to the file's own word, and to its `placing`."""
    placing: Placing | None = None
    newest_title: str = ""
    """That of its newest version, if the paths leave a doubt that it is one."""

    def is_outdated(self, page: Parsed) -> bool:
        if self.outdated is not None:
            return self.outdated
        return page.outdated or bool((placing := self._placing_of(page)) and placing.is_older)

    def edition(self, source: str, page: Parsed) -> Edition | None:
        if not (placing := self._placing_of(page)):
            return None
        if not placing.original or placing.language not in ("", language := likeliest_language(page.body)):
            return Edition(page=fingerprint(source, placing.page), version=placing.version)
        # Thousands are written 1,000, 1.000 or 1 000.
        numbers = re.findall(r"[0-9]{1,9}", re.sub(r"(?<=\d)[,.\s](?=\d{3}\b)", "", page.body))
        figures = " ".join(list(dict.fromkeys(numbers))[:MOST_FIGURES])
        key = fingerprint(source, placing.original)
        return Edition(page=key, version=placing.version, language=language, figures=figures)

    def _placing_of(self, page: Parsed) -> Placing | None:
        return (
            None if self.newest_title and not stems(self.newest_title) & stems(page.title) else self.placing
        )


class Standings:
    """The standing of each of a source's files. `patterns` is the source's `outdated`."""

    def __init__(self, paths: Collection[str], patterns: Sequence[str] | None, dates: dict[str, str]) -> None:
        self._paths, self._dates = set(paths), dates
        rules = Patterns(["!*"] if patterns is not None and not patterns else patterns or ())
        self._verdicts = {path: rules.verdict(path) for path in paths} if patterns is not None else {}
        self._exempt = {path for path, verdict in self._verdicts.items() if verdict is False}
        self._placings = placings(sorted(paths), self._exempt)
        self._titles: dict[str, str] = {}

    def is_older(self, path: str) -> bool:
        return path in self._placings and self._placings[path].is_older

    def knowing(self, titles: Mapping[str, str | None]) -> Self:
        """Takes the titles of the newest versions. One with none, such as a draft, replaces no older one."""
        newest = {path: one for path, one in self._placings.items() if path in titles and not one.is_older}
        known = copy(self)
        known._titles = {one.page: titles[path] or "" for path, one in newest.items()}
        if drafts := {path for path in newest if titles[path] is None}:
            known._placings = placings(sorted(self._paths - drafts), self._exempt)
        return known

    def of(self, path: str) -> Standing:
        if (outdated := self._verdicts.get(path)) is None:
            outdated = is_archived(path) or None
        placing = self._placings.get(path)
        title = (
            self._titles.get(placing.page, "") if placing and placing.is_doubtful and placing.is_older else ""
        )
        return Standing(self._dates.get(path) or None, outdated, placing, title)
