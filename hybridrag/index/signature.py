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
    now = signature(vector)
    product = sum(a * b for a, b in zip(now, meta.signature, strict=False))
    lengths = math.hypot(*now) * math.hypot(*meta.signature)
    return len(vector) == meta.dimension and product >= SAME_MODEL * lengths
