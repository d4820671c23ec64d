"""The commands, one file each. Each imports what it needs when it runs, so that all start quickly."""
