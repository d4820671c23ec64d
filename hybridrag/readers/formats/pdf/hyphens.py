"""Words that are split at the end of a line. The rest of the document shows whether the hyphen is theirs."""

import re

from hybridrag.readers.formats.pdf.characters import SPLIT_WORD

_SPLIT = re.compile(rf"{SPLIT_WORD}(?:[\n ](?=(\w+)))?")
_FIRST_PART = re.compile(r"(-?)(\w*)$")
_BETWEEN_WORDS = re.compile(rf"[^\w{SPLIT_WORD}-]+")


def with_words_joined(text: str) -> str:
    if SPLIT_WORD not in text:
        return text
    whole = set(text.replace(f"{SPLIT_WORD}\n", SPLIT_WORD).replace(f"{SPLIT_WORD} ", SPLIT_WORD).split())
    words = set(_BETWEEN_WORDS.split(" ".join(whole).lower()))

    def joint(split: re.Match[str]) -> str:
        before = _FIRST_PART.search(text[max(split.start() - 40, 0) : split.start()])
        assert before
        first, second = before[2].lower(), split[1]
        if not second or f"{first}-{second.lower()}" in words:
            return "-"
        if first + second.lower() in words:
            return ""
        are_words = min(len(first), len(second)) > 2 and {first, second.lower()} <= words
        is_name = second[0].isdigit() or first[-1:].isdigit() or second[0].isupper() != before[2].isupper()
        return "-" if before[1] or is_name or are_words else ""

    return _SPLIT.sub(joint, text)
