"""Turns a folder of files into the entries that a sync indexes."""
