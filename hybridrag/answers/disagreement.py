"""Finds the sentences of other current pages that say the same thing as an answer's, with another value."""

from hybridrag.answers.question import Question
from hybridrag.answers.replies import MARKER
from hybridrag.answers.statements import Statement
from hybridrag.answers.wording import Wording

MOST_RIVALS = 3
ALIKE = 0.75
"""The share of their other words that two sentences have in common, if they speak of one thing."""
ALIKE_WITH_AMOUNTS = 0.5
"""It is lower if both give an amount in the same unit."""


def disagreeing(answer: str, question: Question, support: list[Statement]) -> list[Statement]:
    """Gives the best such sentence of each page that has one, and that nowhere says what the answer does."""
    said = Wording.of(MARKER.sub("", answer))
    settled = {statement.excerpt.key for statement in support}
    rivals = []
    for other in question.best(question.known):
        if other.excerpt.outdated or other.excerpt.key in settled:
            continue
        for ours in (one for one in support if _is_on_subject(other, one, question)):
            if _differs(said, ours, other, question):
                rivals.append(other)
            if _differs(said, ours, other, question) or said.terms - question.terms <= other.terms:
                settled.add(other.excerpt.key)
                break
    return rivals[:MOST_RIVALS]


def _is_on_subject(other: Statement, ours: Statement, question: Question) -> bool:
    """One customer's contract does not contradict another's, if the question names the first."""

    def held(statement: Statement) -> set[str]:
        return question.terms & (statement.terms | Wording.of(statement.excerpt.id.replace("_", " ")).terms)

    named = question.names.keys() - Wording.of(other.excerpt.id.replace("_", " ")).exact
    page = [one for one in question.known if one.excerpt.key == other.excerpt.key]
    return held(ours) <= held(other) and all(
        any(key in one.in_context.exact for one in page) for key in named
    )


def _differs(said: Wording, ours: Statement, other: Statement, question: Question) -> bool:
    mine, theirs, asked = ours.own, other.own, question.wording.exact
    values = [Wording.of(*one.numbers.values(), *one.names().values()) for one in (mine, theirs)]
    my_words, their_words = mine.terms - values[0].terms, theirs.terms - values[1].terms
    shared = len(my_words & their_words) / max(min(len(my_words), len(their_words)), 1)
    if amounts := said.numbers.keys() & mine.exact - asked:
        has_another = theirs.numbers.keys() - mine.exact - asked and not amounts <= theirs.exact
        return bool(has_another) and shared >= ALIKE_WITH_AMOUNTS
    if len(my_words & their_words) < ALIKE * max(len(my_words), len(their_words), 1):
        return False
    if names := mine.names(first_counts=True).keys() & said.exact - asked - theirs.exact:
        return bool(theirs.names(first_counts=not names & mine.names().keys()).keys() - mine.exact - asked)
    return mine.is_negated != theirs.is_negated or mine.opposes(theirs)
