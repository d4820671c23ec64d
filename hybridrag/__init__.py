"""Hybrid search and cited answers on OpenSearch. Knows neither Kubernetes nor MCP."""
