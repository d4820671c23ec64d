"""What the loop returns."""

from typing import Literal

from pydantic import BaseModel, Field

from hybridrag.records import Hit

Outcome = Literal["complete", "incomplete", "low_confidence", "invalid_reply", "llm_error", "timeout"]
Ending = Literal[
    "complete", "no_hits", "nothing_new", "time_budget", "max_attempts", "llm_failed", "question_too_long"
]


class Attempt(BaseModel):
    """One call to the LLM."""

    trigger: Literal["question", Outcome] = Field(description="Why this call to the LLM was made")
    change: str = Field(description="What it did differently from the one before")
    documents: int = Field(description="How many documents its prompt quoted")
    outcome: Outcome
    detail: str | None = None
    seconds: float


class Answer(BaseModel):
    """An answer, the passages behind it, and how it was reached."""

    answer: str
    complete: bool = Field(description="False when the answer is partial, doubtful or missing")
    citations: list[Hit] = Field(
        description="The passages behind the answer; the best matches when the LLM gave no answer"
    )
    attempts: list[Attempt]
    ending: Ending = Field(description="Why no further attempt was made")
    warning: str | None = None
    weak: bool = Field(default=False, description="True when nothing found is close to the question")
