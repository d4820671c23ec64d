"""Copies of an index: the export format, and the backups that are made of it."""
