"""The custom resource: its identity, its status and its definition."""
