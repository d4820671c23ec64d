"""The check of an answer against the documents' own sentences. The model has no say in it."""

import re
from collections.abc import Iterator
from itertools import islice

from hybridrag.answers.question import Question
from hybridrag.answers.replies import MARKER
from hybridrag.answers.statements import Statement, heading_of, sentence_spans
from hybridrag.answers.wording import Wording, clauses

SUPPORTED_SHARE = 2 / 3
"""The share of a clause's words, apart from the question's, that its quote must have."""
RIVAL_LEAD = 1.25
"""A fact is taken from the wrong place if another sentence fits the question this many times better."""
RIVAL_LEAD_OVER_EXPLANATION = 2
FEW_NAMES = 3
RUN_UP = 2
NOT_SAID = "no sentence of the passages says so."

_VERDICT = re.compile(r"\W*(yes|no)\b\s*(?:[,.!:;]|$)", re.IGNORECASE)
_ITEM_NUMBER = re.compile(r"^\s*\d+[.)] +(?=\S)", re.MULTILINE)
_CODE = re.compile(r"`([^`\n]+)`")
_NO_AMOUNT = {"1", "no", "none", "nothing", "all", "any", "unlimited", "free", "half", "several"}


class Unsupported(Exception):
    """Says why an answer cannot be called complete."""


def check(answer: str, question: Question, shown: list[Statement]) -> list[Statement]:
    """Returns the shown sentences that support the answer, or raises Unsupported."""
    answer = _ITEM_NUMBER.sub("", MARKER.sub("", answer))
    support: list[Statement] = []
    if question.wants_yes_or_no and (verdict := _VERDICT.match(answer)):
        answer = answer[verdict.end() :]
        support += _for_verdict(verdict[1].casefold() == "yes", answer, question, shown)
    said = Wording.of(answer)
    is_choice = question.offers_choice and said.terms < question.terms
    given = set() if question.wants_yes_or_no or is_choice else question.terms
    if not support and _is_echo(said.terms - given, said, question):
        raise Unsupported("it only repeats the question.")
    if question.wants_amount and not (
        said.numbers.keys() - question.wording.exact or said.exact & _NO_AMOUNT
    ):
        raise Unsupported("the question asks for a number, and the answer has none.")
    for start, end in sentence_spans(answer):
        support += _for_sentence(answer[start:end], given, question, shown)
    support += _for_subject(said, support, question)
    _check_relevance(said, support, question)
    return list(dict.fromkeys(support))


def _is_echo(claim: set[str], said: Wording, question: Question) -> bool:
    """A pasted error may come back with the ids that the documents' example has."""
    has_other_ids = bool(question.wording.numbers.keys() - said.exact) and not question.wants_fact
    return not claim or (has_other_ids and not any(map(str.isalpha, claim)))


def _for_verdict(is_yes: bool, reason: str, question: Question, shown: list[Statement]) -> list[Statement]:
    """Yes needs a sentence that affirms the question. No needs a denial, or a reason and no such sentence."""
    asked = question.wording
    # In a list of frequent questions the heading has all the words, whatever the answer.
    stating = [s for s in shown if not heading_of(s.excerpt).endswith("?") or s.text.startswith("Yes")]
    affirming = [s for s in stating if asked.terms <= s.terms and not _lack(asked, set(), {}, s)]
    denying = [s for s in shown if not _lack(Wording((*asked.words, "not")), set(), {}, s)]
    found = affirming if is_yes else [statement for statement in denying if statement not in affirming]
    if not found and (is_yes or affirming or not Wording.of(reason).terms - asked.terms):
        raise Unsupported(f"no passage says {'yes' if is_yes else 'no'} to it.")
    return question.best(found)[:1]


def _for_sentence(
    sentence: str, given: set[str], question: Question, shown: list[Statement]
) -> list[Statement]:
    """Finds one statement that supports the whole sentence, or else one for each of its clauses."""
    whole = Wording.of(sentence)
    first = whole.words[0].casefold() if whole.words else ""
    is_ordinary = first.endswith("ly") or any(first in statement.own.words for statement in question.known)
    # An instruction starts with a verb, which need not be the documents' own.
    names = whole.names(first_counts=question.wants_fact and not is_ordinary)
    names = {key: name for key, name in names.items() if key not in question.wording.exact} | question.names
    names |= Wording.of(*_CODE.findall(sentence)).spellings
    try:
        return _for_clause(whole, given, names, question, shown)
    except Unsupported:
        parts = map(Wording.of, clauses(sentence))
        return [statement for part in parts for statement in _for_clause(part, given, names, question, shown)]


def _for_clause(
    clause: Wording, given: set[str], names: dict[str, str], question: Question, shown: list[Statement]
) -> list[Statement]:
    """Finds a clause's statement, and any earlier one with a name that the clause takes from the question."""
    if not (claim := clause.terms - given):
        return []
    exact = clause.numbers | {key: name for key, name in names.items() if key in clause.exact}
    # A fact can be what a pronoun stands for. An explanation is in the sentence itself.
    candidates = [s for s in question.best(shown) if question.wants_fact or claim & s.own.terms]
    lacks = {}
    for statement in candidates:
        earlier = list(_run_up(statement, clause, question))
        naming = {
            key: holder
            for key in exact.keys() & question.wording.exact - statement.in_context.exact
            if (holder := next((before for before in earlier if key in before.own.exact), None))
        }
        own = {key: word for key, word in exact.items() if key not in naming}
        if not (lack := _lack(clause, given, own, statement)):
            return [statement, *naming.values()]
        lacks[statement] = lack
    raise Unsupported(lacks[max(lacks, key=lambda s: len(claim & s.terms))] if lacks else NOT_SAID)


def _lack(clause: Wording, given: set[str], exact: dict[str, str], statement: Statement) -> str | None:
    """Explains why this statement does not support the clause, if it does not."""
    claim = clause.terms - given
    if missing := [word for key, word in exact.items() if key not in statement.in_context.exact]:
        return f'the sentence that comes closest to it does not have "{missing[0][:60]}".'
    if len(claim & statement.terms) < SUPPORTED_SHARE * len(claim):
        return NOT_SAID
    is_denied = not statement.own.is_negated if clause.is_negated else clause.terms & statement.own.denied
    if is_denied or clause.opposes(statement.in_context):
        return "the passages say the opposite."
    return None


def _run_up(statement: Statement, said: Wording, question: Question) -> Iterator[Statement]:
    """The sentences before it that may name its subject, nearest first.

    Facts about different things stand side by side in like words: one default, and then another.
    """
    has_other_subject = statement.own.names().keys() - said.exact - question.wording.exact
    if statement.is_row or (question.wants_fact and (has_other_subject or statement.is_part_of_block)):
        return
    own, earlier = question.terms & statement.own.terms, statement.previous
    while earlier and not (question.wants_fact and (not own or own & earlier.own.terms)):
        yield earlier
        earlier = earlier.previous


def _for_subject(said: Wording, support: list[Statement], question: Question) -> list[Statement]:
    """Earlier sentences that name what the answer is about, where its own support does not."""
    added: list[Statement] = []
    for statement in support:
        for earlier in islice(_run_up(statement, said, question), RUN_UP):
            if question.fit([*support, *added, earlier]) > question.fit([*support, *added]):
                added.append(earlier)
    return added


def _check_relevance(said: Wording, support: list[Statement], question: Question) -> None:
    """A small model often copies a true sentence that answers some other question."""
    documents = {statement.excerpt.key for statement in support}
    around = [*support, *(s for s in question.known if s.excerpt.key in documents)]
    named = {word for statement in around for word in statement.in_context.exact}
    missing = [name for key, name in question.names.items() if key not in named]
    if len(missing) > (0 if len(question.names) <= FEW_NAMES else len(question.names) / 2):
        raise Unsupported(f'what was found of its document does not mention "{missing[0][:60]}".')
    lead = RIVAL_LEAD if question.wants_fact else RIVAL_LEAD_OVER_EXPLANATION
    if question.fit(question.best(question.known)[:1]) > lead * question.fit(support):
        raise Unsupported("another sentence fits the question better than the one that it comes from.")
    held = question.terms & {term for statement in support for term in statement.terms}
    # The documents may use other words than the question. An answer in the question's words bridges them.
    unheld = question.terms - held - question.kind
    # "No" may rest on a sentence that has another word in the place of one of the question's.
    allowance = 1 if question.wants_yes_or_no and held else 0
    if question.terms and len(unheld - said.terms) >= len(held) + allowance:
        raise Unsupported("it speaks of too little of the question.")
