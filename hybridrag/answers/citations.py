"""From the sentences that support an answer to citations that the caller can follow."""

import re

from hybridrag.answers.replies import MARKER
from hybridrag.answers.results import Citation
from hybridrag.answers.statements import Statement, quotes_of
from hybridrag.records import Hit


def citation(excerpt: Hit, quote: str) -> Citation:
    return Citation(**dict(excerpt) | {"quote": quote})


def citations_of(support: list[Statement]) -> list[Citation]:
    return [citation(excerpt, quote) for excerpt, quote in quotes_of(support)]


def renumbered(text: str, excerpts: list[Hit], citations: list[Citation]) -> str:
    """Markers such as [4] count through the prompt. They must count through the citations, or go."""
    cited = [(hit.key, hit.passage) for hit in citations]
    places = [(excerpt.key, excerpt.passage) for excerpt in excerpts]
    numbers = {old: cited.index(place) + 1 for old, place in enumerate(places, 1) if place in cited}

    def marker(found: re.Match[str]) -> str:
        marked = [int(number) for number in found[2].split(",")]
        if not all(1 <= number <= len(excerpts) for number in marked):
            return found[0]
        kept = [numbers[number] for number in marked if number in numbers]
        return f"{found[1]}{kept}" if kept else ""

    return re.sub(f"( ?){MARKER.pattern}", marker, text)
