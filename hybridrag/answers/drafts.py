"""Checks the model's reply against the passages, and makes a draft answer of it."""

from dataclasses import dataclass, field

from hybridrag.answers.check import Unsupported, check
from hybridrag.answers.citations import citations_of, renumbered
from hybridrag.answers.disagreement import disagreeing
from hybridrag.answers.question import Question
from hybridrag.answers.replies import REFUSAL, ReplyFormat
from hybridrag.answers.results import Citation
from hybridrag.answers.statements import statements_of
from hybridrag.models.chat import CutOff
from hybridrag.records import Hit

CUT_OFF = "it was cut off by the token limit. Keep the answer short."


@dataclass(frozen=True)
class Draft:
    """One attempt's answer. It has a text and citations only if it passed the check."""

    text: str
    citations: list[Citation]
    complete: bool
    confidence: float
    objection: str | None = None
    """Why the answer failed, although the model did not call it incomplete."""
    is_cut_off: bool = False
    rivals: list[Citation] = field(default_factory=list)
    """Sentences of other current pages that give another answer."""

    @property
    def detail(self) -> str:
        return self.objection or f"confidence {self.confidence:g}"


def draft_of(text: str, form: ReplyFormat, question: Question, excerpts: list[Hit]) -> Draft:
    """Parses and checks a reply, however confident the model is. Raises UnusableReply."""
    if isinstance(text, CutOff):
        return Draft("", [], False, 0, CUT_OFF, is_cut_off=True)
    reply = form.read(text, len(excerpts))
    # A small model calls even a refusal complete.
    if not reply.answer or REFUSAL.match(reply.answer):
        return Draft("", [], False, reply.confidence)
    # Where two passages say the same, a current one is cited, and then the one that the model names.
    named_first = sorted(
        enumerate(excerpts, 1), key=lambda one: (one[1].outdated, one[0] not in reply.citations)
    )
    shown = [statement for _, excerpt in named_first for statement in statements_of(excerpt)]
    try:
        support = check(reply.answer, question, shown)
    except Unsupported as objection:
        return Draft("", [], False, reply.confidence, str(objection) if reply.complete else None)
    citations, rivals = citations_of(support), citations_of(disagreeing(reply.answer, question, support))
    text = renumbered(reply.answer.strip(), excerpts, citations)
    return Draft(text, citations, reply.complete, reply.confidence, rivals=rivals)
