"""What a file's surroundings say about its documents: their date, their age among versions, their page."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hybridrag.currency.paths import Placing, is_archived, placings
from hybridrag.index.languages import likeliest_language
from hybridrag.readers.walk import Patterns
from hybridrag.records import Edition
from hybridrag.values import fingerprint


@dataclass(frozen=True)
class Standing:
    """What is known of a file before it is read."""

    updated: str | None = None
    """The date that its source gives it."""
    outdated: bool | None = None
    """None leaves it to the file's own word."""
    placing: Placing | None = None

    def edition(self, source: str, body: str) -> Edition | None:
        if not (placing := self.placing):
            return None
        page, language = placing.page, ""
        if placing.original and placing.language in ("", found := likeliest_language(body)):
            page, language = placing.original, found
        return Edition(page=fingerprint(source, page), version=placing.version, language=language)


class Standings:
    """The standing of each of a source's files. `patterns` is the source's `outdated`."""

    def __init__(self, paths: Collection[str], patterns: Sequence[str] | None, dates: dict[str, str]) -> None:
        self._paths, self._dates = set(paths), dates
        rules = Patterns(["!*"] if patterns is not None and not patterns else patterns or ())
        self._verdicts = {path: rules.verdict(path) for path in paths} if patterns is not None else {}
        self.leave_out(())

    def leave_out(self, paths: Collection[str]) -> None:
        """A file that gives no document, such as a draft, replaces no older version."""
        self._paths -= set(paths)
        exempt = {path for path, verdict in self._verdicts.items() if verdict is False}
        self._placings = placings(sorted(self._paths), exempt)

    def is_older(self, path: str) -> bool:
        return path in self._placings and self._placings[path].is_older

    def of(self, path: str) -> Standing:
        if (outdated := self._verdicts.get(path)) is None:
            outdated = self.is_older(path) or is_archived(path) or None
        return Standing(self._dates.get(path) or None, outdated, self._placings.get(path))
