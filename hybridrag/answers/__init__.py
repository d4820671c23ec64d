"""Cited answers from a bounded loop, in which every retry changes something."""

from hybridrag.answers.loop import answer
from hybridrag.answers.results import Answer, Attempt, Citation

__all__ = ["Answer", "Attempt", "Citation", "answer"]
