"""The `hybridrag` command."""
