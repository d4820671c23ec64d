"""Words, counted as OpenSearch's standard tokenizer counts them."""

import re

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\ud7ff\U00010000-\U0003ffff"
_LETTER = rf"[^\W{_UNSPACED}]"
_JOINER = r"(?<=[^\W\d])['’.:](?=[^\W\d])|(?<=\d)[.,](?=\d)"
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}(?:{_LETTER}|{_JOINER}){{0,254}}")
FILLER = re.compile(
    "an?|the|of|in|on|at|to|for|by|with|from|and|or|as|it|its|that|this|is|are|was|were|be|do|does|did|has|have"
    "|can|should|what|which|who|when|where|why|how|many|much|i|me|my|we|our"
)


def stems(text: str) -> set[str]:
    """Gives the words that carry a text's meaning, with their endings roughly removed."""
    words = (word.removesuffix("'s") for word in WORD.findall(text.casefold()))
    return {w.removesuffix("s")[:6] if w.isalpha() else w for w in words if not FILLER.fullmatch(w)}
