"""Words, counted as OpenSearch's standard tokenizer counts them."""

import re
import unicodedata

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\ud7ff\U00010000-\U0003ffff"
_LETTER = rf"[^\W{_UNSPACED}]"
_JOINER = r"(?<=[^\W\d])['’.:](?=[^\W\d])|(?<=\d)[.,](?=\d)"
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}(?:{_LETTER}|{_JOINER}){{0,254}}")
BIGRAM_SCRIPTS = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U0003134a"
)
"""Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean, which are searched by pairs of characters."""
BIGRAM_RUN = re.compile(f"[{BIGRAM_SCRIPTS}]+")
IDENTIFIER = re.compile(r"\d|_|\w\.\w|[a-z][A-Z]|[A-Z]{3}")
FILLER = re.compile(
    "an?|the|of|in|on|at|to|for|by|with|from|and|or|as|it|its|that|this|is|are|was|were|be|do|does|did|has|have"
    "|can|should|what|which|who|when|where|why|how|many|much|i|me|my|we|our"
)


_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKES = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def folded(text: str) -> str:
    """Drops the case and the accents of a text's letters."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).translate(_STROKES)
    return unicodedata.normalize("NFC", bare)


def plain(text: str) -> str:
    """A text much as the literal fields index it: Müller and Mueller are the same, and nothing is escaped."""
    return re.sub(r"(?<=[aou])e|\\|\bv(?=\d+\.\d)", "", folded(text))


def stems(text: str) -> set[str]:
    """Gives the words that carry a text's meaning, with their endings roughly removed."""
    words = (word.removesuffix("'s") for word in WORD.findall(folded(text)))
    return {w.removesuffix("s")[:6] if w.isalpha() else w for w in words if not FILLER.fullmatch(w)}
