"""The kinds of source: where a sync gets its files."""
