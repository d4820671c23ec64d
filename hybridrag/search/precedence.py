"""Orders a ranking so that each page has one place, and current pages come before outdated ones."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from hybridrag.currency.paths import is_archived
from hybridrag.currency.versions import newness
from hybridrag.index.languages import language_of_query
from hybridrag.search.editions import Member, one_of_each
from hybridrag.search.query import LEADING_WEIGHT, Query
from hybridrag.search.wishes import Wishes

AS_WELL = 0.75
"""A page answers as well as another if it has this share of that one's scores."""
AS_WELL_AS_ITS_EDITION = 0.5
"""An edition stands in for another if it has this share, even if only that has an identifier of the query."""
CLOSE_ENOUGH = 0.55
"""A page this close in meaning may give the answer in other words, however well the old one matches."""
STANDS_OUT = 0.1
"""Pages that only share the query's subject are all about as close. One that answers is closer by this."""
LEAST_CLOSENESS = 0.1


class Tier(IntEnum):
    OUTDATED = 0
    CURRENT = 1
    ASKED_FOR = 2


class Place(NamedTuple):
    """One place among the hits."""

    key: str
    score: float
    others: list[Member]


@dataclass
class Precedence:
    """Orders the `ranked` documents. `members` has them, and all their copies and editions."""

    query: Query
    wishes: Wishes
    ranked: list[Member]
    members: list[Member]

    def places(self, scores: list[float]) -> list[Place]:
        """The scores stay with the places, so that they still fall from first to last."""
        chosen = {member: self._edition_to_show(member) for member in self.ranked}
        # An edition that matches as well takes the rank at once. Any other waits until the current pages have
        # passed, since what the query seeks may have moved to one of them.
        line = [
            edition if self._is_as_good(edition, member) else member for member, edition in chosen.items()
        ]
        line = self._promoted(list(dict.fromkeys(line)), Tier.CURRENT)
        line = self._promoted(list(dict.fromkeys(chosen.get(one, one) for one in line)), Tier.ASKED_FOR)
        shown = one_of_each(line)[: len(scores)]
        return [
            Place(one.key, score, self._others(one, shown)) for one, score in zip(shown, scores, strict=False)
        ]

    @cached_property
    def _tiers(self) -> dict[Member, Tier]:
        rival = next((member for member in self.ranked if not member.outdated), None)
        return {
            member: Tier.ASKED_FOR if self.wishes.asks_for(member, rival) else Tier(not member.outdated)
            for member in self.members
        }

    def _edition_to_show(self, member: Member) -> Member:
        kin = [other for other in self.members if other.is_kin_of(member)]
        language = self._language_for(member, kin)

        def can_stand_in(other: Member) -> bool:
            if other.is_copy_of(member) or self._tiers[other] is Tier.ASKED_FOR:
                return True
            if other.language != member.language:
                return other.language == language
            # Where a rule has changed, the old page often matches the query's words better than the new.
            is_successor = member.outdated and not other.outdated
            return (is_successor and (not self.query.codes or self._is_close(other))) or self._share(
                other, member
            ) >= AS_WELL_AS_ITS_EDITION

        return max(
            filter(can_stand_in, kin),
            key=lambda other: (self._tiers[other], other.language == language, other.seniority),
            default=member,
        )

    def _is_as_good(self, edition: Member, member: Member) -> bool:
        return not member.outdated or edition.is_copy_of(member) or self._share(edition, member) >= AS_WELL

    def _language_for(self, member: Member, kin: list[Member]) -> str:
        """That of the query. If it is unclear, English, unless the query's words point to another."""
        languages = {other.language for other in kin}
        if len(languages) > 1 and self._language in languages:
            return self._language or ""
        fits_english = any(one.language == "en" and one.keywords >= AS_WELL * member.keywords for one in kin)
        return "en" if fits_english else member.language

    @cached_property
    def _language(self) -> str | None:
        return language_of_query(self.query.text)

    def _promoted(self, line: list[Member], tier: Tier) -> list[Member]:
        """Moves the pages of this tier ahead of those of lower ones that answer no better."""
        waiting, promoted = list(line), list[Member]()
        while waiting:
            first = waiting[0]
            if self._tiers[first] < tier:
                rivals = [one for one in waiting if self._tiers[one] >= tier]
                ahead = [one for one in rivals if self._share(one, first) >= AS_WELL]
                if first.outdated and not promoted and tier is Tier.CURRENT:
                    ahead += self._likely_successor(first, rivals)
                first = next(iter(ahead), first)
            promoted.append(first)
            waiting.remove(first)
        return promoted

    def _likely_successor(self, old: Member, current: list[Member]) -> list[Member]:
        """The page that may have replaced an old one, and says it in other words.

        A page that calls itself outdated usually has one. An archived page, or a removed one, may not.
        """
        closest = sorted(current, key=lambda one: one.closeness or 0, reverse=True)
        best, second, third, *_ = *(one.closeness or 0 for one in closest), 0, 0, 0
        stands_out = best - second >= STANDS_OUT or best - third >= 2 * STANDS_OUT  # Two may answer.
        is_clear = stands_out or not (old.page or is_archived(old.id))
        return [one for one in closest[:1] if is_clear and self._is_close(one)]

    def _is_close(self, member: Member) -> bool:
        return not self.query.wants_its_words and (member.closeness or 0) >= CLOSE_ENOUGH

    def _share(self, one: Member, other: Member) -> float:
        """How well one page answers, if the other answers with 1.

        Fused scores cannot tell: of two pages that are nearly alike, they may give one everything.
        """
        by_keywords = min(one.keywords / other.keywords, 1) if other.keywords else 1
        if one.closeness is None or other.closeness is None or self.query.keywords_lead:
            return by_keywords
        by_meaning = max(one.closeness, LEAST_CLOSENESS) / max(other.closeness, LEAST_CLOSENESS)
        weight = LEADING_WEIGHT if self.query.wants_its_words else 0.5 if other.keywords else 0
        return weight * by_keywords + (1 - weight) * min(by_meaning, 1 / AS_WELL)

    def _others(self, member: Member, shown: list[Member]) -> list[Member]:
        others = sorted((one for one in self.members if one.is_kin_of(member)), key=lambda one: one.id)
        others.sort(key=lambda one: (not one.outdated, newness(one.version), one.updated), reverse=True)
        return [one for one in others if one not in shown]
