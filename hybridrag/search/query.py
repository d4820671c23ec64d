"""What is searched for: the caller's words, read for phrases, identifiers and language."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self
from unicodedata import normalize

from hybridrag.index.vectors import Vector
from hybridrag.passages.words import BIGRAM_RUN, BIGRAM_SCRIPTS, FILLER, IDENTIFIER
from hybridrag.search.request import SearchRequest
from hybridrag.spec import Retrieval

MOST_PHRASES = 10
LONGEST_LOOK_UP = 5
"""In words. A query this short may name what it wants, rather than describe it."""
LONGEST_QUESTION = 50
"""In words. A longer query is a paste, whose quotation marks are its author's and not the caller's."""
LEADING_WEIGHT = 0.75

_SPACED_LETTER = rf"[^\W{BIGRAM_SCRIPTS}]"
# A mark beside a letter or a digit may mean inches, and one beside these signs is part of some code.
QUOTED = re.compile(
    rf"""(?<!{_SPACED_LETTER})(?<!['`=\\])["“„«「]([^"“”„«»「」]*)["”“»」](?!['`])(?!{_SPACED_LETTER})"""
)
_JSON = re.compile(r'"\s*:\s*(?:["{\[\d-]|true|false|null)')
_CODE = re.compile(r"[^\W_][_./:\\]+[^\W_]|[^\W_]-\d|\d-[^\W_]|[a-z][A-Z]|^--?[^\W\d_]|^\w(\+\+|#)$")
_STRICT = re.compile(r"_|^-|\w-\d|\d\.\d")
_AROUND = "`'\"“”‘’()[]{}<>,;:.!?*_"


def words_of(text: str) -> list[str]:
    """Splits at spaces, so that a flag or a dotted name stays whole."""
    return [word for chunk in text.split() if (word := chunk.strip(_AROUND))]


@dataclass(frozen=True)
class Query:
    """A request's words, and what has been found out about them so far."""

    text: str
    also: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    """Each of these must occur in a hit."""
    instead: dict[str, list[str]] = field(default_factory=dict)
    """For each word or phrase that no document has, what `text` has in its place."""
    vector: Vector | None = None
    fallback: str | None = None
    """Why it has no vector, and so is searched by keyword alone."""
    keywords_lead: bool = False
    """Set if the embedding model does not read its language."""

    @classmethod
    def of(cls, request: SearchRequest) -> Self:
        text, *also = (normalize("NFC", text) for text in (request.query, *request.also) if text.strip())
        unquoted = len(QUOTED.sub(" ", text).split())
        quoted = [] if unquoted > LONGEST_QUESTION or _JSON.search(text) else QUOTED.findall(text)
        if unquoted > LONGEST_LOOK_UP:
            # A pasted message quotes the name that it is about, which the page that explains it lacks.
            quoted = [phrase for phrase in quoted if " " in phrase]
        phrases = dict.fromkeys(phrase for phrase in quoted if re.search(r"[^\W_]", phrase))
        return cls(text, tuple(also), tuple(phrases)[:MOST_PHRASES])

    @property
    def phrasings(self) -> list[str]:
        return [self.text, *self.also]

    @property
    def words(self) -> str:
        return "\n".join(self.phrasings)

    @cached_property
    def codes(self) -> list[str]:
        """The names in `text` that only one spelling matches: settings, flags, versions and the like."""
        words = dict.fromkeys(words_of(BIGRAM_RUN.sub(" ", self.text)))
        return [word[:200] for word in words if _CODE.search(word)][:MOST_PHRASES]

    @property
    def is_only_codes(self) -> bool:
        """Whether it has nothing but names that cannot be put in other words. CI/CD or macOS can be."""
        words = [word for word in words_of(self.text) if not FILLER.fullmatch(word.lower())]
        return bool(words) and all(word in self.codes and _STRICT.search(word) for word in words)

    @property
    def wants_its_words(self) -> bool:
        """Whether a passage with its very words is worth more than one that is close in meaning."""
        return self.keywords_lead or bool(self.phrases or (self.codes and self.is_look_up))

    @property
    def is_look_up(self) -> bool:
        return len(self.text.split()) <= LONGEST_LOOK_UP and len(self.text) <= 200

    @property
    def has_few_matches(self) -> bool:
        """Whether the documents that match by keyword are likely to be few, and to be what is wanted."""
        return (
            self.keywords_lead
            or len(self.text.split()) <= 2
            or bool(IDENTIFIER.search(self.text) or self.codes)
        )

    def fusion(self, retrieval: Retrieval) -> Retrieval:
        """The settings by which its two rankings are fused."""
        if not self.keywords_lead or retrieval.keyword_weight >= LEADING_WEIGHT:
            return retrieval
        return retrieval.model_copy(update={"keyword_weight": LEADING_WEIGHT})
