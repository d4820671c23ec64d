"""Checks the model's reply against the passages, and makes a draft answer of it."""

from dataclasses import dataclass

from hybridrag.answers.check import Unsupported, check
from hybridrag.answers.citations import citations_of, renumbered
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
    # Where two passages say the same, the one that the model names is cited.
    named_first = sorted(enumerate(excerpts, 1), key=lambda numbered: numbered[0] not in reply.citations)
    shown = [statement for _, excerpt in named_first for statement in statements_of(excerpt)]
    try:
        citations = citations_of(check(reply.answer, question, shown))
    except Unsupported as objection:
        return Draft("", [], False, reply.confidence, str(objection) if reply.complete else None)
    return Draft(
        renumbered(reply.answer.strip(), excerpts, citations), citations, reply.complete, reply.confidence
    )
