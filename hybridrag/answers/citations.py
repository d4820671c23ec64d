"""Makes citations from the sentences that support an answer, or from the best ones if no answer passed."""

import re
import textwrap

from hybridrag.answers.evidence import Evidence
from hybridrag.answers.replies import MARKER
from hybridrag.answers.results import Citation
from hybridrag.answers.statements import Statement, by_passage, statements_of
from hybridrag.records import Hit

_OUTER_FENCES = re.compile(r"\A\s*(?:```|~~~).*\n|\n\s*(?:```+|~~~+)\s*\Z")


def citation(excerpt: Hit, support: list[Statement]) -> Citation:
    """Returns a citation whose quote runs from the first of these sentences to the last.

    A passage may repeat a table's header or add a fence, so the quote starts and ends with neither.
    """
    start = min((s.start if s.is_row else s.first for s in support), default=0)
    end = max((statement.end for statement in support), default=0)
    return Citation(**dict(excerpt) | {"quote": _OUTER_FENCES.sub("", excerpt.passage[start:end])})


def citations_of(support: list[Statement]) -> list[Citation]:
    return [citation(some[0].excerpt, some) for some in by_passage(support)]


def renumbered(text: str, excerpts: list[Hit], citations: list[Citation]) -> str:
    """Renumbers markers such as [4] from the prompt's passages to the citations. Uncited ones are removed."""
    cited = [(hit.key, hit.passage) for hit in citations]
    places = [(excerpt.key, excerpt.passage) for excerpt in excerpts]
    numbers = {old: cited.index(place) + 1 for old, place in enumerate(places, 1) if place in cited}

    def marker(found: re.Match[str]) -> str:
        given = [int(number) for number in found[2].split(",")]
        if not all(1 <= number <= len(excerpts) for number in given):
            return found[0]
        kept = [numbers[number] for number in given if number in numbers]
        return f"{found[1]}{kept}" if kept else ""

    return re.sub(f"( ?){MARKER.pattern}", marker, text)


def quotations(evidence: Evidence, lead: str) -> tuple[str, list[Citation]]:
    """Returns a text that quotes the best sentences, and their citations."""
    citations = citations_of(evidence.best_sentences())
    intro = f"{lead} These quotations come closest to the question:" if citations else lead
    return quoted(intro, citations), citations


def quoted(intro: str, citations: list[Citation], *, with_dates: bool = False) -> str:
    """The quotes of these citations, each under its number. That of an outdated page says so."""
    blocks = [intro]
    for number, cited in enumerate(citations, 1):
        label = (
            f" {'Outdated: ' if cited.outdated else ''}{dated(cited)}" if with_dates or cited.outdated else ""
        )
        blocks.append(f"[{number}]{label}\n" + textwrap.indent(cited.quote, "> ", lambda _: True))
    return "\n\n".join(blocks)


def dated(page: Hit) -> str:
    """Names a page by its id, since the pages that are told apart here often share a title."""
    return (
        f"`{page.id.replace('`', '')}`, {f'last updated {page.updated}' if page.updated else 'with no date'}"
    )


def best_matches(evidence: Evidence) -> list[Citation]:
    """Cites the first k documents, each with its best sentence."""
    return [citation(hit, evidence.asked.best(statements_of(hit))[:1]) for hit in evidence.hits[: evidence.k]]
