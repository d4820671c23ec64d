"""The stored format, and reading and writing the records of one index."""
