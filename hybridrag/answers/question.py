"""What a question asks for, and how well a sentence fits it."""

import math
import re
from collections.abc import Iterable
from functools import cached_property

from hybridrag.answers.statements import Statement, sentence_spans
from hybridrag.answers.wording import Wording

_FACT = re.compile(
    r"(?:^|, )(?:(?:in|at|on|by|for|from|to|under|with) )?"
    r"(?:which|whom?|when|where|what(?! (?:should|happens|can|do I|if)\b)"
    r"|how (?:many|much|long|large|big|often))\b",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\b(?:how (?:many|much|old)|(?:which|what) (?:year|percentage|port))\b", re.IGNORECASE)
_YES_OR_NO = re.compile(
    r"(?:is|are|was|were|do|does|did|can|will|has|have|must)\b(?!.*\bor\b)", re.IGNORECASE
)
_KIND = re.compile(r"\bwhich (\w+)", re.IGNORECASE)
_ASKED_FOR = re.compile(r"(?<=which )year|(?<=what )year|(?<=how many )times", re.IGNORECASE)


class Question:
    """Scores sentences against a question.

    `known` is every sentence that the search found. A word that few of them have weighs more.
    """

    def __init__(self, text: str, known: list[Statement]) -> None:
        self.text, self.known = text.strip(), known
        self.wording = Wording.of(_ASKED_FOR.sub("", text))
        self.terms = self.wording.terms
        self.kind = Wording.of(*_KIND.findall(text)).terms
        """In "Which team won?" the answer takes the place of "team", so no sentence need have that word."""
        self.wants_fact = bool(_FACT.search(self.text))
        """False if it asks for an explanation, which may follow the sentence that names its subject."""
        self.wants_amount = bool(_AMOUNT.search(self.text))
        self.wants_yes_or_no = bool(_YES_OR_NO.match(self.text))
        self.offers_choice = " or " in self.text and self.text.endswith("?")

    @cached_property
    def names(self) -> dict[str, str]:
        sentences = [Wording.of(self.text[start:end]) for start, end in sentence_spans(self.text)]
        return {exact: name for sentence in sentences for exact, name in sentence.names().items()}

    @cached_property
    def _weights(self) -> dict[str, float]:
        """Each word's weight: 0.5 if every sentence has it, up to 2 if only one has, and more for a name."""
        named, everywhere = Wording.of(*self.names.values()).terms, max(2, len(self.known))
        weights = {}
        for term in self.terms:
            holders = max(1, sum(term in statement.terms for statement in self.known))
            weights[term] = 2 - 1.5 * math.log(holders, everywhere) + (0.75 if term in named else 0)
        return weights

    def fit(self, statements: Iterable[Statement]) -> float:
        """Sums the weights of the question's words that occur in any of the statements."""
        held = self.terms & {term for statement in statements for term in statement.terms}
        return math.fsum(self._weights[term] for term in held)

    def best(self, statements: Iterable[Statement]) -> list[Statement]:
        """Sorts statements by fit, best first. On a tie, one that has the words itself comes first."""
        return sorted(statements, key=lambda s: (-self.fit([s]), -len(self.terms & s.own.terms)))
