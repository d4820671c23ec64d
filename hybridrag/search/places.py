"""Finds the documents that take the places among the hits, however many copies and versions crowd them."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from opensearchpy import TransportError

from hybridrag.currency.versions import numbers_of
from hybridrag.errors import Unavailable
from hybridrag.filters import IS_OUTDATED, any_of, none_of
from hybridrag.index.layout import PAGE_KEY, TEXT_KEY, VERSION, Meta
from hybridrag.index.reader import IndexReader
from hybridrag.search.calibration import Closeness
from hybridrag.search.editions import MEMBER_FIELDS, Member, kin_of, one_of_each
from hybridrag.search.keywords import best_passage, by_keyword, holds_phrase
from hybridrag.search.precedence import Place, Precedence
from hybridrag.search.queries import Ranking, nearest, ranking_of
from hybridrag.search.query import Query
from hybridrag.search.wishes import Wishes
from hybridrag.values import Json

SPARE = 15
"""This many more are ranked than are wanted. They show a hit's copy, and may pass an outdated page."""
CLOSE_BEHIND = 3
FEWEST_RIVALS = 5
DEEP = 40
MOST_ROUNDS = 4
MOST_MEMBERS = 1000

Rank = Callable[[int, list[Json], Json], Awaitable[Ranking]]
"""Ranks this many documents, within these filters, and reads their keys in this way."""


@dataclass
class Places:
    """One search for places. It needs more than one ranking only if that has copies or old pages."""

    index: IndexReader
    meta: Meta
    query: Query
    filters: list[Json]
    rank: Rank
    keys: Json
    measure: Closeness

    async def first(self, k: int) -> list[Place]:
        ranking = await self.rank(k + SPARE, self.filters, self.keys)
        ranked, wishes = _members(ranking), Wishes.of(self.query.text)
        texts = Counter(member.text for member in ranked if member.text)
        looked_at = ranked if wishes.may_ask else ranked[:k]
        if not any(member.outdated or member.page or texts[member.text] > 1 for member in looked_at):
            return [Place(key, hit.score, []) for key, hit in ranking.items()][:k]
        if len(ranking) == k + SPARE:
            ranking = await self._uncrowded(ranking, k, wishes)
        contenders = _contenders(ranked := _members(ranking), k)
        ranked = [member for member in ranked if any(map(member.is_kin_of, contenders))]
        members, wishes = await self._compared(ranked, wishes)
        precedence = Precedence(self.query, wishes, [members[one.key] for one in ranked], [*members.values()])
        scores = [ranking[member.key].score for member in contenders]
        return precedence.places([*scores, *scores[-1:] * k][:k])

    async def _uncrowded(self, ranking: Ranking, k: int, wishes: Wishes) -> Ranking:
        """Ranks again until there are enough current pages. Of each page seen, only the best copy takes part.

        The first round also leaves out all other old versions, and the second all other outdated pages. If
        too few are left then, the later rounds let them back in.
        """
        seen, depth = _members(ranking), max(DEEP, 2 * k)
        for round in range(MOST_ROUNDS):
            pages = one_of_each(_members(ranking))
            if sum(not page.outdated for page in pages) >= k or (round > 1 and len(pages) >= k):
                break
            firsts = one_of_each(seen)
            texts = {member.text for member in seen if member not in firsts} & {one.text for one in firsts}
            known = {"terms": {PAGE_KEY: sorted({member.page for member in seen} - {""})}}
            which = [{"exists": {"field": PAGE_KEY}}, IS_OUTDATED, known][min(round, 2)]
            old = {"bool": {"filter": [IS_OUTDATED, which], "must_not": _named(wishes)}}
            crowd = none_of({"terms": {TEXT_KEY: sorted(texts)}}, old)
            kept = [one for place, one in enumerate(firsts) if not one.outdated or place < k + CLOSE_BEHIND]
            best = {"ids": {"values": [member.key for member in kept]}}
            ranking = await self.rank(depth, [*self.filters, any_of(best, crowd)], self.keys)
            seen += _members(ranking)
            if round > 1 and len(ranking) < depth:
                break
        return ranking

    async def _compared(self, ranked: list[Member], wishes: Wishes) -> tuple[dict[str, Member], Wishes]:
        """Reads the ranked documents with all their kin, and scores that can be compared with each other."""
        kin = [*self.filters, kin_of(ranked)]
        scored = {
            "bool": {"filter": kin, "should": [by_keyword(self.meta, self.query)], "minimum_should_match": 0}
        }
        searches = [{"size": MOST_MEMBERS, "query": scored} | self.keys | {"docvalue_fields": MEMBER_FIELDS}]
        # A number is no version if the current page has it too, after the same word.
        doubts = {version: words for version, words in wishes.versions.items() if words}
        current = [*self.filters, kin_of(ranked[:1]), none_of(IS_OUTDATED)]
        searches += [
            {"size": 0, "query": {"bool": {"filter": [*current, holds_phrase(self.meta, words)]}}}
            for words in doubts.values()
        ]
        if self.query.vector:
            rivals = any_of(
                {"ids": {"values": [one.key for one in ranked]}}, none_of(IS_OUTDATED), _named(wishes)
            )
            size = min(len(ranked) + DEEP, MOST_MEMBERS)
            by_vector = best_passage(nearest(self.query.vector, size, [*kin, rivals]))
            searches.append({"size": size, "query": by_vector} | self.keys)
        with_keywords, *replies = await self.index.queries(searches)
        members = {member.key: member for member in ranked}
        for key, hit in ranking_of(with_keywords).items():
            members[key] = Member.of(key, hit.fields)
            members[key].keywords = hit.score
        if self.query.vector:
            with suppress(Unavailable, TransportError):  # Keywords alone then decide.
                for key, hit in ranking_of(replies.pop()).items():
                    if key in members:
                        members[key].closeness = await self.measure(self.query.vector, hit.score)
        held = {
            version for version, reply in zip(doubts, replies, strict=True) if reply["hits"]["total"]["value"]
        }
        return members, wishes.without(held)


def _members(ranking: Ranking) -> list[Member]:
    return [Member.of(key, hit.fields) for key, hit in ranking.items()]


def _contenders(ranked: list[Member], k: int) -> list[Member]:
    """One member of each page that may take a place: the best, and the best current ones."""
    pages = one_of_each(ranked)
    current = [page for page in pages if not page.outdated][: max(k, FEWEST_RIVALS) + 1]
    return [page for place, page in enumerate(pages) if place < k + CLOSE_BEHIND or page in current]


def _named(wishes: Wishes) -> Json:
    """Matches the documents of the versions that the query may name."""
    numbers = [list(map(str, numbers_of(version))) for version in wishes.versions]
    wider = [".".join(parts[:length]) for parts in numbers for length in range(1, len(parts) + 1)]
    narrower = ({"prefix": {VERSION: f"{'.'.join(parts)}."}} for parts in numbers if parts)
    return any_of({"terms": {VERSION: [*wishes.versions, *wider, *(f"{one}.x" for one in wider)]}}, *narrower)
