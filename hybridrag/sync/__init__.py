"""Makes an index follow a source."""
