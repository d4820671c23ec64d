"""What the caller is told when no attempt has passed."""

import textwrap

from hybridrag.answers.citations import citation, citations_of
from hybridrag.answers.evidence import Evidence
from hybridrag.answers.results import Citation
from hybridrag.answers.statements import statements_of

NO_ANSWER = "The documents do not hold the answer to this question."
NOT_READ = "The passages that were read do not hold the answer to this question."
NOT_PASSED = "No answer passed the check."
PARTIAL = "The documents do not fully answer this question."


def quotations(evidence: Evidence, lead: str) -> tuple[str, list[Citation]]:
    """The best sentences, each marked with the number of its citation."""
    citations = citations_of(evidence.best_sentences())
    blocks = [
        f"[{number}]\n" + textwrap.indent(cited.quote, "> ", lambda _: True)
        for number, cited in enumerate(citations, 1)
    ]
    intro = f"{lead} These quotations come closest to the question:" if citations else lead
    return "\n\n".join([intro, *blocks]), citations


def best_matches(evidence: Evidence) -> list[Citation]:
    """The first k documents, each with its best sentence."""
    return [citation(hit, evidence.asked.best(statements_of(hit))[:1]) for hit in evidence.hits[: evidence.k]]
