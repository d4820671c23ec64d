"""`Pipelines`: OpenSearch embeds, fuses and generates, so every client of it can."""
