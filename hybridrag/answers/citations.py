"""From the numbers that a model gives to citations that the caller can follow."""

from collections import Counter

from hybridrag.answers.replies import MARKER, Reply
from hybridrag.passages import WORD
from hybridrag.records import Hit


def _words(text: str) -> set[str]:
    return {word.casefold() for word in WORD.findall(text) if len(word) > 3 or not word.isalpha()}


def _checked(numbers: list[int], claim: set[str], excerpts: list[Hit]) -> list[int]:
    """Small models copy from one passage and name another. The answer's own words give that away."""
    held = {n: claim & _words(f"{hit.title} {hit.passage}") for n, hit in enumerate(excerpts, 1)}
    holders = Counter(word for words in held.values() for word in words)
    support = {number: sum(1 / holders[word] for word in words) for number, words in held.items()}
    best = max(support, key=support.__getitem__)
    if support[best] > 2 * max(support[number] for number in numbers):
        return [best, *(number for number in numbers if support[number])]
    return numbers


def cite(reply: Reply, question: str, excerpts: list[Hit]) -> tuple[str, list[Hit]]:
    """The answer and its citations. Markers such as [4] then count through these, not through the prompt."""
    text, numbers = reply.answer.strip(), list(dict.fromkeys(reply.citations))
    if not (text and numbers):
        return text, []
    if not MARKER.search(text):
        numbers = _checked(numbers, _words(text) - _words(question), excerpts)

    def renumbered(marker: str) -> str:
        marked = [int(number) for number in marker.strip("[]").split(",")]
        if not set(marked) <= set(numbers):
            return marker
        return f"[{', '.join(str(numbers.index(number) + 1) for number in marked)}]"

    return MARKER.sub(lambda match: renumbered(match[0]), text), [excerpts[n - 1] for n in numbers]
