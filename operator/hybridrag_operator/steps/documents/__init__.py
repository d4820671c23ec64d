"""Documents: each source has synced for its current spec, and the index holds what it reported."""

from hybridrag_operator.steps.documents.step import observe

__all__ = ["observe"]
