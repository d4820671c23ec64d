"""The stack's own model server. It speaks OpenAI's protocol for embeddings."""
