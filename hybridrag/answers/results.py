"""What the loop returns."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hybridrag.records import Hit, SearchedInstead

Outcome = Literal[
    "complete",
    "unsupported",
    "cut_off",
    "incomplete",
    "low_confidence",
    "invalid_reply",
    "llm_error",
    "timeout",
]
NO_REPLY: tuple[Outcome, ...] = ("invalid_reply", "llm_error", "timeout")
Ending = Literal[
    "complete",
    "outdated",
    "disagreement",
    "no_hits",
    "nothing_new",
    "time_budget",
    "max_attempts",
    "llm_failed",
    "question_too_long",
]


class Attempt(BaseModel):
    """One call to the LLM."""

    trigger: Literal["question", Outcome] = Field(description="Why this call to the LLM was made")
    change: str = Field(description="What it did differently from the one before")
    documents: int = Field(description="How many documents its prompt quoted")
    outcome: Outcome
    detail: str | None = None
    seconds: float


class Citation(Hit):
    """A passage, and the part of it that an answer rests on."""

    model_config = ConfigDict(from_attributes=True)

    quote: str = Field(default="", description="The sentences that support the answer, exactly as written")


class Answer(BaseModel):
    """An answer, the passages behind it, and how it was reached."""

    answer: str
    complete: bool = Field(
        description="True only when the answer was checked against current pages that agree"
    )
    quoted: bool = Field(
        default=False,
        description="True when `answer` only quotes the documents: none passed the check, or they disagree",
    )
    citations: list[Citation] = Field(
        description="The passages behind the answer; the best matches when the LLM gave no answer"
    )
    attempts: list[Attempt]
    ending: Ending = Field(description="Why no further attempt was made")
    warning: str | None = None
    weak: bool = Field(default=False, description="True when nothing found is close to the question")
    keyword_only: bool = Field(default=False, description="True when meaning played no part in the search")
    unfinished: bool = Field(default=False, description="True when the index is still being filled")
    searched_instead: SearchedInstead = {}
