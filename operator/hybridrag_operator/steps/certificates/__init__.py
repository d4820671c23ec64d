"""Certificates: with security on, OpenSearch has certificates that its clients trust, renewed in time."""

from hybridrag_operator.steps.certificates.step import observe

__all__ = ["observe"]
