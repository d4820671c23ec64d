"""Turns a folder of files into the documents that a sync indexes."""
