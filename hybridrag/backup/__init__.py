"""Copies of an index that a sync restores."""
