"""Retrieves the passages for a prompt, and chooses others for a retry."""

from collections.abc import Sequence

from hybridrag.answers.question import Question
from hybridrag.answers.statements import Statement, by_passage, statements_of
from hybridrag.api.index_client import IndexClient
from hybridrag.filters import Filter
from hybridrag.records import Excerpt, Hit, Results
from hybridrag.search.passages import section_around
from hybridrag.search.request import DEFAULT_BUDGET, MAX_BUDGET, MAX_HITS

PASSAGE_CHARACTERS = 250
RUNNER_UP = 0.7
"""A second sentence is taken if it fits the question this well, compared with the best."""
OPENING = 40
"""How many of a sentence's first characters are used to find its stored passage."""


def _with_passage(hit: Hit, passage: Excerpt) -> Hit:
    return hit.model_copy(update={"passage": passage.text, "page": passage.page, "passages": [passage]})


def _excerpts(results: Results, *, with_outdated: bool = False) -> list[Hit]:
    """Returns one hit for each passage. If no passage fits the budget, it returns the best hit.

    A model cannot be trusted to prefer a current page. So if one is the best hit, it reads no outdated one.
    """
    hits = [hit for hit in results.hits if with_outdated or results.hits[0].outdated or not hit.outdated]
    excerpts = [_with_passage(hit, passage) for hit in hits for passage in hit.passages]
    return excerpts or results.hits[:1]


class Evidence:
    """What the search found for one question. An excerpt is a hit with one passage."""

    def __init__(
        self,
        collection: IndexClient,
        question: str,
        k: int,
        where: Filter | None,
        characters: int,
        also: Sequence[str] = (),
    ) -> None:
        self.collection, self.question, self.k, self.where = collection, question, k, where
        self.also = also
        self.instead: dict[str, list[str]] = {}
        self.characters = min(max(characters, k * PASSAGE_CHARACTERS), MAX_BUDGET)
        self.hits: list[Hit] = []
        self.excerpts: list[Hit] = []
        """The excerpts for the next prompt, most important first."""
        self.asked = Question(question, [])
        self.warning: str | None = None
        self.is_weak = self.is_keyword_only = self.is_unfinished = False
        self._read: set[tuple[str, str]] = set()

    async def gather(self) -> None:
        results = await self._search(self.k, self.characters)
        self.hits, self.excerpts, self.is_weak = results.hits, _excerpts(results), results.weak
        if self.hits and not self.is_weak:
            # The check knows more than the model is shown, so it can tell that a better sentence exists.
            self._learn(self.excerpts)
            self._learn(_excerpts(await self._search(self.k, max(self.characters, DEFAULT_BUDGET))))

    def mark_read(self, excerpts: list[Hit]) -> None:
        self._read |= {(excerpt.key, excerpt.passage) for excerpt in excerpts}

    def ranked(self, excerpts: list[Hit]) -> list[Hit]:
        keys = [hit.key for hit in self.hits]
        return sorted(excerpts, key=lambda excerpt: keys.index(excerpt.key))

    def best_sentences(self) -> list[Statement]:
        """Returns the sentence that fits the question best, and the next best unless it is far behind."""
        asked = self.asked
        if not (ranked := asked.best(asked.known)):
            return []
        best = ranked[0]
        others = [s for s in ranked if s.text not in best.with_antecedents and best.text not in s.text][:1]
        chosen = [best, *(s for s in others if asked.fit([s]) >= RUNNER_UP * asked.fit([best]))]
        if not asked.wants_fact or best.text.endswith(":"):
            chosen += [statement for statement in asked.known if statement.previous is best]
        return chosen

    def narrow(self) -> None:
        """Keeps only the best sentences."""
        narrowed = []
        for some in by_passage(self.best_sentences()):
            text = some[0].excerpt.passage[min(s.first for s in some) : max(s.end for s in some)]
            narrowed.append(some[0].excerpt.model_copy(update={"passage": text}))
        self.excerpts = narrowed or self.excerpts

    async def read_section(self) -> None:
        """Keeps only the section around the best sentence, within the first search's budget."""
        for best in self.best_sentences()[:1]:
            if section := await section_around(
                self.collection, best.excerpt, best.text[:OPENING], self.characters
            ):
                self.excerpts = [_with_passage(best.excerpt, section)]
                self._learn(self.excerpts)

    async def widen(self, cited: list[Hit]) -> None:
        """Keeps what was cited, and takes what is unread from twice as many documents and characters."""
        results = await self._search(min(2 * self.k, MAX_HITS), min(2 * self.characters, MAX_BUDGET))
        excerpts = _excerpts(results, with_outdated=True)
        if unread := [hit for hit in excerpts if (hit.key, hit.passage) not in self._read]:
            kept = [hit for hit in cited if not any(hit.passage in new.passage for new in unread)]
            self.excerpts = kept + unread
            self._learn(unread)

    async def _search(self, k: int, characters: int) -> Results:
        results = await self.collection.search(
            self.question, k, self.where, max_characters=characters, also=self.also
        )
        self.instead = results.searched_instead
        self.warning = self.warning or results.warning
        self.is_keyword_only |= results.keyword_only
        self.is_unfinished |= results.unfinished
        return results

    def _learn(self, excerpts: list[Hit]) -> None:
        hits = {hit.key: hit for hit in self.hits}
        known = {(statement.excerpt.key, statement.text): statement for statement in self.asked.known}
        for excerpt in excerpts:
            hits.setdefault(excerpt.key, excerpt)
            for statement in statements_of(excerpt):
                known.setdefault((excerpt.key, statement.text), statement)
        self.hits, self.asked = list(hits.values()), Question(self.question, list(known.values()))
