"""Finds the sentences of other current pages that say the same thing as an answer's, with another value."""

import re

from hybridrag.answers.question import Question
from hybridrag.answers.replies import MARKER
from hybridrag.answers.statements import Statement
from hybridrag.answers.wording import Wording, amounts_of

MOST_RIVALS = 3
ALIKE = 0.75
"""The share of their other words that two sentences have in common, if they speak of one thing."""
ALIKE_WITH_AMOUNTS = 0.5
"""It is lower if both give an amount of the same kind."""
_ABOUT_THE_PAST = re.compile(r"(?i)\b(used to|previously|formerly|(until|before) \d{4}\b.*\b(was|were))\b")


def disagreeing(answer: str, question: Question, support: list[Statement]) -> list[Statement]:
    """Gives the best such sentence of each page, unless a better one of that page agrees with the answer."""
    said = Wording.of(MARKER.sub("", answer))
    claim = said.terms - question.terms
    settled = {statement.excerpt.key for statement in support}
    rivals = []
    for other in question.best(question.known):
        if other.excerpt.outdated or other.excerpt.key in settled or _ABOUT_THE_PAST.search(other.text):
            continue
        alike = [ours for ours in support if _is_on_subject(other, ours, question)]
        if any(_differs(said, ours, other, question) for ours in alike):
            rivals.append(other)
        if other in rivals or (alike and claim <= other.terms):
            settled.add(other.excerpt.key)
    return rivals[:MOST_RIVALS]


def _is_on_subject(other: Statement, ours: Statement, question: Question) -> bool:
    """One customer's contract does not contradict another's, if the question names the first."""

    def held(statement: Statement) -> set[str]:
        return question.terms & (statement.terms | _path(statement).terms)

    page = (one.in_context.exact for one in question.known if one.excerpt.key == other.excerpt.key)
    return held(ours) <= held(other) and question.names.keys() <= _path(other).exact.union(*page)


def _path(statement: Statement) -> Wording:
    return Wording.of(re.sub(r"[_.]", " ", statement.excerpt.id))


def _differs(said: Wording, ours: Statement, other: Statement, question: Question) -> bool:
    mine, theirs, asked = ours.own, other.own, question.wording.exact
    my_words, their_words = (
        one.terms - Wording.of(*one.numbers.values(), *one.names().values()).terms for one in (mine, theirs)
    )
    shared, lengths = len(my_words & their_words), (len(my_words), len(their_words))
    my_amounts, their_amounts = amounts_of(ours.text), amounts_of(other.text)
    if claimed := [one for one in my_amounts if one.number in said.exact - asked]:
        kinds = {one.kind for one in claimed if not any(map(one.equals, their_amounts))}
        others = [
            one for one in their_amounts if one.number not in asked and not any(map(one.equals, my_amounts))
        ]
        has_another = any(one.kind in kinds for one in others)
        return has_another and shared >= ALIKE_WITH_AMOUNTS * min(lengths)
    if shared < ALIKE * max(*lengths, 1):
        return False
    if names := mine.names(first_counts=True).keys() & said.exact - asked - theirs.exact:
        return bool(theirs.names(first_counts=not names & mine.names().keys()).keys() - mine.exact - asked)
    return mine.is_negated != theirs.is_negated or mine.opposes(theirs)
