"""Clients of model servers, the stack's own server, and the archives that hold a model."""
