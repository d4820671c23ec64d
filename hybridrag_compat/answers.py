"""Citations as they were released: the model's own, corrected by the words of its answer, and not checked."""

import re
from collections import Counter

from hybridrag.answers.prompts import speaks_of
from hybridrag.answers.replies import MARKER, Reply
from hybridrag.passages.words import stems
from hybridrag.records import Hit

ANSWER_SHARE = 0.75
SHORTEST_OVERLAP = 4


def _held(excerpt: Hit) -> set[str]:
    return stems(f"{excerpt.title} {excerpt.passage}")


def _found(claim: set[str], question: str, excerpts: list[Hit]) -> list[int]:
    """The best-ranked passage that speaks of the question and holds nearly all of the answer."""
    return [
        number
        for number, excerpt in enumerate(excerpts, 1)
        if len(claim & _held(excerpt)) >= max(1, ANSWER_SHARE * len(claim)) and speaks_of(question, excerpt)
    ][:1]


def _corrected(numbers: list[int], claim: set[str], excerpts: list[Hit]) -> list[int]:
    held = dict(enumerate(map(_held, excerpts), 1))
    holders = Counter(stem for some in held.values() for stem in some)
    support = {number: sum(1 / holders[stem] for stem in claim & some) for number, some in held.items()}
    best = max(support, key=support.__getitem__)
    if support[best] > 2 * max(support[number] for number in numbers):
        return [best, *(number for number in numbers if support[number])]
    return numbers


def cite(reply: Reply, question: str, excerpts: list[Hit]) -> tuple[str, list[Hit]]:
    """The answer and its citations. Markers such as [4] then count through these, not through the prompt."""
    text, numbers = reply.answer.strip(), list(dict.fromkeys(reply.citations))
    if not text:
        return text, []
    claim = stems(text) - stems(question)
    if not numbers:
        numbers = _found(claim, question, excerpts) if reply.complete else []
    elif not MARKER.search(text):
        numbers = _corrected(numbers, claim, excerpts)

    def renumbered(marker: re.Match[str]) -> str:
        marked = [int(number) for number in marker[1].split(",")]
        if not set(marked) <= set(numbers):
            return marker[0]
        return f"[{', '.join(str(numbers.index(number) + 1) for number in marked)}]"

    return MARKER.sub(renumbered, text), [excerpts[number - 1] for number in numbers]
