"""How a model that was swapped behind its name is noticed: an index keeps the start of one vector."""

import math

from hybridrag.index.layout import Meta

PROBE = "An inverted index maps each word to the documents that hold it."
"""Part of the stored format: indexes keep the start of its vector."""
SIGNATURE_LENGTH = 32
SAME_MODEL = 0.98
"""Least cosine between two signatures of one model. Other hardware moves it far less."""


def signature(vector: list[float]) -> list[float]:
    return [round(number, 5) for number in vector[:SIGNATURE_LENGTH]]


def was_built_with(meta: Meta, vector: list[float]) -> bool:
    """Whether the model that gives this vector for PROBE is the one that embedded the index."""
    return len(vector) == meta.dimension and _are_alike(signature(vector), meta.signature)


def have_one_model(first: Meta, second: Meta) -> bool:
    return first.dimension == second.dimension and _are_alike(first.signature, second.signature)


def _are_alike(first: list[float], second: list[float]) -> bool:
    product = sum(a * b for a, b in zip(first, second, strict=False))
    return product >= SAME_MODEL * math.hypot(*first) * math.hypot(*second)
