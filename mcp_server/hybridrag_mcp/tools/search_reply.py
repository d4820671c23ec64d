"""The reply of `hybrid_search`. An assistant pays for every character, so it has no nulls and few repeats."""

import re

from hybridrag.passages.words import plain, stems
from hybridrag.records import Results
from hybridrag.values import Json

SHORT = 120
_BREAK = re.compile(r"\n\s*\n|^ *(?:```|~~~).*$", re.MULTILINE)
"""A blank line or a fence."""
_PIECE = re.compile(
    rf"(?=\S)(?:.{{20,{SHORT}}}?[.!?](?=\s)|.{{1,{SHORT}}}(?=\s|\Z)|.{{1,{SHORT}}})",
    re.DOTALL,
)
"""A sentence, or else as many words as fit."""


def reply_of(results: Results, query: str) -> Json:
    reply = results.model_dump(exclude_none=True)
    searched = " ".join([query, *(word for words in results.searched_instead.values() for word in words)])
    asked = set(map(plain, stems(searched)))
    # Then the budget has gone to the best passages, and any `passage` is a repeat or did not earn its place.
    has_passages = any(hit.passages for hit in results.hits)
    for hit in reply["hits"]:
        hit["score"] = float(f"{hit['score']:.4g}")
        if has_passages and len(hit["passage"]) > SHORT:
            hit["passage"] = _best_sentence(hit["passage"], asked)
    return reply


def _best_sentence(passage: str, asked: set[str]) -> str:
    """The one with most of what was asked. It is a heading only if that has more than the text."""
    pieces = [piece.rstrip() for block in _BREAK.split(passage) for piece in _PIECE.findall(block)]

    def worth(piece: str) -> tuple[int, bool]:
        text = plain(piece)
        return sum(len(word) for word in asked if word in text), not piece.startswith("#")

    return max(pieces, key=worth, default=passage[:SHORT])
