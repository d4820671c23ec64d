"""Logins: with security on, each login's user has its Secret's password and its role, and nothing more."""

from hybridrag_operator.steps.logins.step import observe

__all__ = ["observe"]
