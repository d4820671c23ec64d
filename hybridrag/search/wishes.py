"""Whether a query asks for an old page: by its version, by its year, or in so many words."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from hybridrag.currency.versions import NUMBER, UNRELEASED, numbers_of
from hybridrag.passages.words import FILLER, stems
from hybridrag.search.editions import Member

MOST_VERSIONS = 4
_VERSION = re.compile(
    rf"(?i)(?:(?P<before>[^\W\d]+) +)?(?<![\w.$€£])(?P<v>v)?(?P<number>{NUMBER})"
    r"(?!\.?\w|%)(?: +(?P<after>\w+))?"
)
_MARK = re.compile(r"versions?|release|docs|documentation|manual|rev|revision", re.IGNORECASE)
_UNRELEASED = re.compile(rf"(?i)\b({'|'.join(UNRELEASED)}) (?:version|docs|documentation)\b")
_UNIT = re.compile(
    r"(?i)[kmgt]i?b|m?s|(second|minute|hour|day|week|month|year|cpu|core|time|percent)s?|k[gm]"
)
_OLD = re.compile(
    r"(?i)(?<!\bhow )(?<!-)\b(?:old|older|previous|former|earlier|original|prior|legacy|retired"
    r"|archived?|deprecated|superseded|obsolete|outdated)\b"
)
_OLD_PAGE = re.compile(
    rf"{_OLD.pattern}(?: +\S+){{0,3}}? +(?:polic(?:y|ies)|version|page|document|docs|guide|handbook|manual)\b"
    r"|\b(?:in|from) the archives?\b|\bused to be\b"
)
_ABOUT_TODAY = re.compile(r"(?i)\b(still|any ?more|now|today|current(ly)?|since|after)\b")
_YEAR = re.compile(r"(?<![\d.])(?:19|20)\d\d(?!\d)")


@dataclass(frozen=True)
class Wishes:
    """What a query says about the edition that it wants."""

    text: str
    versions: dict[str, str | None]
    """Each version that it may name. If the number may be something else's, as in "TLS 1.2", those words."""

    @classmethod
    def of(cls, text: str) -> Self:
        versions: dict[str, str | None] = dict.fromkeys(name.lower() for name in _UNRELEASED.findall(text))
        for found in _VERSION.finditer(text):
            number, before, after = found["number"], found["before"] or "", found["after"] or ""
            # A first word has a capital anyway, as in "Step 2".
            is_name = before.istitle() and (found.start() > 0 or len(number) > 1)
            if _MARK.fullmatch(before) or _MARK.fullmatch(after):
                versions[number] = None
            elif (found["v"] or "." in number or is_name) and not _UNIT.fullmatch(after):
                is_alone = not before or FILLER.fullmatch(before.lower())
                versions[number] = None if is_alone else f"{before} {found['v'] or ''}{number}"
        return cls(text, dict(list(versions.items())[:MOST_VERSIONS]))

    @cached_property
    def may_ask(self) -> bool:
        return bool(self.versions or _OLD.search(self.text) or _YEAR.search(self.text))

    def without(self, versions: set[str]) -> Self:
        return type(self)(
            self.text, {one: words for one, words in self.versions.items() if one not in versions}
        )

    def asks_for(self, page: Member, rival: Member | None) -> bool:
        """`rival` is the best current page. A year that it has too asks for nothing old."""
        if page.version and any(_is_same(page.version, version) for version in self.versions):
            return True
        if page.id == self.text or (len(page.id) > 1 and page.id in self.text.split()):
            return True
        if not (page.outdated and self.may_ask):
            return False
        if (self.versions and page.version) or _ABOUT_TODAY.search(self.text):
            return False
        years = set(_YEAR.findall(self.text)) & _years_of(page) - (_years_of(rival) if rival else set())
        # "My old laptop" asks for no old page, but "the old laptop policy" does.
        subject = stems(_OLD.sub("", page.title))
        is_named = any(
            subject and subject <= stems(self.text[old.end() :]) for old in _OLD.finditer(self.text)
        )
        return bool(years or _OLD_PAGE.search(self.text) or (is_named and not _is_owned(self.text)))


def _is_same(version: str, named: str) -> bool:
    """29 names 29.7, and 2.8.1 names 2.8."""
    ours, theirs = numbers_of(version), numbers_of(named)
    shared = min(len(ours), len(theirs))
    return version == named or (shared > 0 and ours[:shared] == theirs[:shared])


def _years_of(page: Member) -> set[str]:
    return set(_YEAR.findall(f"{page.id} {page.title} {page.updated}"))


def _is_owned(text: str) -> bool:
    return bool(re.search(r"(?i)\b(my|your|his|her|their|an?) (old|older|previous|former)\b", text))
