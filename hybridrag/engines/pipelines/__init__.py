"""`Pipelines`: OpenSearch itself embeds, fuses scores and calls the LLM, for any of its clients."""
