"""Words, counted as OpenSearch's standard tokenizer counts them."""

import re

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\ud7ff\U00010000-\U0003ffff"
_LETTER = rf"[^\W{_UNSPACED}]"
_JOINER = r"(?<=[^\W\d])['’.:](?=[^\W\d])|(?<=\d)[.,](?=\d)"
UNSPACED = re.compile(f"[{_UNSPACED}]")
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}(?:{_LETTER}|{_JOINER}){{0,254}}")
