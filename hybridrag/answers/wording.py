"""The words of a text, in the forms in which an answer is compared with the documents."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from hybridrag.passages.words import FILLER, WORD

_COUNTED = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{word: str(number) for number, word in enumerate(_COUNTED.split())},
    **{word: str(20 + 10 * number) for number, word in enumerate(_TENS.split())},
    **{"sixteen": "16", "seventeen": "17", "eighteen": "18", "nineteen": "19", "once": "1", "twice": "2"},
}
_UNIT = re.compile(
    r"(milli)?second|minute|hour|day|week|month|year|hundred|thousand|[mb]illion|percent"
    r"|(kilo|mega|giga|tera)?byte|[kmgt]i?b|m|km|kg|euro|dollar"
)
_CURRENCY = r"(?:[$€£¥]|\b(?:USD|EUR|GBP|CHF)\b)"
_PRICE = re.compile(rf"{_CURRENCY} ?(\d(?:[\d,.]*\d)?)|(\d) ?{_CURRENCY}")
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_SECONDS |= {"month": 30 * _SECONDS["day"], "year": 360 * _SECONDS["day"]}
_NEGATION = re.compile("no|not|never|cannot|none|neither|nor|without|nobody|nothing")
_GLUE = re.compile(
    "there|they|them|their|these|those|he|she|him|his|her|you|your|us|been|being|had|will|would|could|may|must"
    "|also|but|so|if|than|then|because|since|while|about|into|up|out|such|some|any|each|every|per|both|all"
    "|yes|just|only|very|however|therefore|usually|typically|commonly|generally|often|simply|instead|please"
    "|according|based|passages?|answer|question|context|mentioned|states?|stated|says?|following|provided"
    "|called|known|named?|means?|stands?|refers?|includes?|included|including|uses?|used|using|value|size|number"
    "|kind|type|way|main|specific|reasons?|due|long|large|big|need|error|message"
)
_OPPOSITES = [
    [set(side.split()) for side in sides.split("|")]
    for sides in (
        "min minimum lowest | max maximum highest upper | default",
        "before | after",
        "first | last",
        "increase increases increased raises | decrease decreases decreased reduce reduces reduced lowers",
        "enable enables enabled | disable disables disabled",
        "more | less fewer",
        "higher larger longer | lower smaller shorter",
        "fast faster | slow slower",
        "true | false",
    )
]
_FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
_ENDING = re.compile(r"(?<=...)(?:ie[sd]|ing|e[sd]|ly|[sey])$")
_CLAUSE_END = re.compile(r"[,;:()—]\s|\s(?:and|but|while|whereas|because|so)\s|[，；：]")


def clauses(sentence: str) -> list[str]:
    return _CLAUSE_END.split(sentence)


def _written(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).replace("’", "'").replace("%", " percent ")
    text = re.sub(r"(?i)\b(?:can|won)'t\b|n't\b", " not", text)
    text = re.sub(r"(?<=\d),(?=\d{3}\b)|'(?:s|re|ve|ll|d|m)\b", "", text)
    # 10GB is the same as 10 GB.
    text = re.sub(rf"(?i)\b(\d[\d.]*)((?:{_UNIT.pattern})s?)\b", r"\1 \2", text)
    return [word for found in WORD.findall(text) if (word := found.strip("_"))] + _FLAG.findall(text)


def _exact(word: str) -> str:
    word = word.casefold()
    return _NUMBERS.get(word) or (word.removesuffix("s") if len(word) > 1 else word)


def _stem(word: str) -> str:
    word = _NUMBERS.get(word.casefold(), word.casefold())
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", word))[:6] if word.isalpha() else word


def _has_meaning(word: str) -> bool:
    if word.isupper() and len(word) > 1:  # US, IT
        return True
    return not any(kind.fullmatch(word.casefold()) for kind in (FILLER, _GLUE, _NEGATION))


def _is_number(word: str) -> bool:
    # "One" and "once" are as often a pronoun and a conjunction.
    return _exact(word)[0].isdecimal() and word.casefold() not in ("one", "once")


class Amount(NamedTuple):
    number: str
    kind: str
    """What it measures: money, time, another unit, or "" for none."""
    size: int | str
    period: str

    def equals(self, other: "Amount") -> bool:
        """1 hour is 60 minutes. 50 euros a month may be 50 euros, but is not 50 euros a year."""
        return (self.kind, self.size) == (other.kind, other.size) and len(
            {self.period, other.period} - {""}
        ) < 2


def amounts_of(text: str) -> list[Amount]:
    words = list(map(_exact, _written(_PRICE.sub(r"\1\2 dollar", text))))
    amounts = []
    for place, number in enumerate(words):
        if number[0].isdecimal():
            following = takewhile(lambda word: not word[0].isdecimal(), words[place + 1 : place + 5])
            unit, period, *_ = *filter(_UNIT.fullmatch, following), "", ""
            if unit in _SECONDS and number.isdecimal():
                amounts.append(Amount(number, "time", int(number[:20]) * _SECONDS[unit], period))
            else:
                amounts.append(Amount(number, unit.replace("euro", "dollar"), number, period))
    return amounts


@dataclass(frozen=True)
class Wording:
    """What a text says, as far as its words tell."""

    words: tuple[str, ...]

    @classmethod
    def of(cls, *texts: str) -> "Wording":
        return cls(tuple(word for text in texts for word in _written(text)))

    @cached_property
    def terms(self) -> set[str]:
        """The words that carry meaning, without their endings."""
        return {_stem(word) for word in self.words if _has_meaning(word)}

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Every word as numbers and names are compared, and as it is written."""
        return {_exact(word): word for word in self.words}

    @cached_property
    def exact(self) -> set[str]:
        return set(self.spellings)

    @cached_property
    def numbers(self) -> dict[str, str]:
        """The text's numbers, with their units."""
        return {
            _exact(word): word
            for before, word in zip(("a", *self.words), self.words, strict=False)
            if _is_number(word) or (_exact(before)[0].isdecimal() and _UNIT.fullmatch(_exact(word)))
        }

    def names(self, *, first_counts: bool = False) -> dict[str, str]:
        """Identifiers, and words with a capital. A sentence's first word has one anyway."""
        has_case = any(word.islower() for word in self.words) or len(self.words) < 4
        return {
            _exact(word): word
            for place, word in enumerate(self.words)
            if _has_meaning(word) and not _exact(word)[0].isdecimal()
            if re.search(r"[\d_-]", word)
            or (has_case and any(map(str.isupper, word if place or first_counts else word[1:])))
        }

    def opposes(self, other: "Wording") -> bool:
        """Whether it has a word such as "before" or "unsafe" where the other has only "after" or "safe"."""
        mine, theirs = ({word.casefold() for word in wording.words} for wording in (self, other))
        only_mine, only_theirs = mine - theirs, theirs - mine
        if any(f"un{word}" in only_theirs for word in only_mine) or any(
            f"un{word}" in only_mine for word in only_theirs
        ):
            return True
        return any(
            side & mine and not side & theirs and any(rest & theirs and not rest & mine for rest in sides)
            for sides in _OPPOSITES
            for side in sides
        )

    @cached_property
    def is_negated(self) -> bool:
        return any(_NEGATION.fullmatch(word.casefold()) for word in self.words)

    @cached_property
    def denied(self) -> set[str]:
        """The terms that stand only right after a negation."""
        denied: set[str] = set()
        affirmed: set[str] = set()
        is_denied = False
        for word in self.words:
            if _NEGATION.fullmatch(word.casefold()):
                is_denied = True
            elif _has_meaning(word):
                (denied if is_denied else affirmed).add(_stem(word))
                is_denied = False
        return denied - affirmed
