"""What a search knows of a document's copies, versions and translations."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from hybridrag.currency.versions import newness
from hybridrag.filters import any_of
from hybridrag.index.layout import FIGURES, PAGE_KEY, SHOWN_TITLE, TEXT_KEY, TRANSLATION, VERSION
from hybridrag.records import OUTDATED, UPDATED
from hybridrag.values import Json

_FIELDS = {
    "source": "source",
    "id": "id",
    TEXT_KEY: "text",
    PAGE_KEY: "page",
    OUTDATED: "outdated",
    SHOWN_TITLE: "title",
    UPDATED: "updated",
    VERSION: "version",
    TRANSLATION: "language",
    FIGURES: "figures",
}
MEMBER_FIELDS = list(_FIELDS)
SAME_FIGURES = 0.7
"""A translation has this share of its original's numbers, even if it lags behind."""
_NAMED_AS_A_COPY = re.compile(r"(?i)\b(copy|kopie|copie|copia|backup|bak|draft|conflicted)\b|\(\d+\)")


@dataclass(eq=False)
class Member:
    """A document that competes for a place among the hits."""

    key: str
    source: str = ""
    id: str = ""
    text: str = ""
    """The key of its text."""
    page: str = ""
    """The key of its page, if that has other editions."""
    outdated: bool = False
    title: str = ""
    updated: str = ""
    version: str = ""
    language: str = ""
    figures: str = ""
    keywords: float = 0
    """Its score by keywords, as it was before fusion."""
    closeness: float | None = None
    """How close its best passage is in meaning, from 0 for chance to 1 for a true answer."""

    @classmethod
    def of(cls, key: str, doc_values: Json) -> Self:
        return cls(key, **{_FIELDS[name]: values[0] for name, values in doc_values.items()})

    def is_copy_of(self, other: Self) -> bool:
        return bool(self.text) and self.text == other.text

    def is_kin_of(self, other: Self) -> bool:
        if self.key == other.key or self.is_copy_of(other):
            return True
        return bool(self.page) and self.page == other.page and self._may_translate(other)

    def _may_translate(self, other: Self) -> bool:
        """Pages for two countries are laid out like translations, but their numbers differ."""
        if self.language == other.language:
            return True
        ours, theirs = set(self.figures.split()), set(other.figures.split())
        return len(ours & theirs) >= SAME_FIGURES * min(len(ours), len(theirs))

    @property
    def seniority(self) -> tuple[object, ...]:
        """Of several editions that match alike, the greatest is the one to show."""
        is_original = not _NAMED_AS_A_COPY.search(self.id)
        # The id comes last, so that the same copy is shown whatever order they were stored in.
        by_id = -len(self.id), self.id
        return newness(self.version), round(self.keywords, 3), is_original, self.updated, by_id


def one_of_each(members: Iterable[Member]) -> list[Member]:
    """Leaves out each member that is a copy or an edition of an earlier one."""
    firsts: list[Member] = []
    for member in members:
        if not any(map(member.is_kin_of, firsts)):
            firsts.append(member)
    return firsts


def kin_of(members: list[Member]) -> Json:
    """Matches these documents, and their copies and editions."""
    return any_of(
        {"ids": {"values": [member.key for member in members]}},
        {"terms": {TEXT_KEY: sorted({member.text for member in members} - {""})}},
        {"terms": {PAGE_KEY: sorted({member.page for member in members} - {""})}},
    )
