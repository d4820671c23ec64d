"""Cited answers from a bounded loop, in which every retry changes something."""

from hybridrag.answers.loop import answer
from hybridrag.answers.results import Answer, Attempt

__all__ = ["Answer", "Attempt", "answer"]
