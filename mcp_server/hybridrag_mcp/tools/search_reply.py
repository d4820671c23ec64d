"""The reply of `hybrid_search`. An assistant pays for every character, so it has no nulls and few repeats."""

import re

from hybridrag.passages.words import stems
from hybridrag.records import Results
from hybridrag.values import Json

SHORT = 120
_PIECE = re.compile(
    rf"(?=\S)(?:.{{20,{SHORT}}}?[.!?](?=\s)|.{{1,{SHORT}}}(?=\s|\Z)|.{{1,{SHORT}}})",
    re.DOTALL,
)
"""A sentence, or else as many words as fit."""


def reply_of(results: Results, query: str) -> Json:
    reply = results.model_dump(exclude_none=True)
    asked = stems(" ".join([query, *(word for words in results.searched_instead.values() for word in words)]))
    for hit in reply["hits"]:
        hit["score"] = float(f"{hit['score']:.4g}")
        is_repeat = any(hit["passage"] in passage["text"] for passage in hit["passages"])
        if len(hit["passage"]) > SHORT and (is_repeat or results.weak):
            hit["passage"] = max(_PIECE.findall(hit["passage"]), key=lambda piece: len(asked & stems(piece)))
    return reply
