"""Answers questions with citations. It retries a bounded number of times, and changes something each time."""

from hybridrag.answers.loop import answer
from hybridrag.answers.results import Answer, Attempt, Citation

__all__ = ["Answer", "Attempt", "Citation", "answer"]
