"""Backups: their format, the store that keeps them, and how they are read."""
