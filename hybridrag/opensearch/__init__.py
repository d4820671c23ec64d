"""The connection to OpenSearch, and how its replies are read."""
