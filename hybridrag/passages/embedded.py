"""The text that an embedding model is given for a passage, and for a query."""

from hybridrag.passages.windows import split

TITLE_CHARACTERS = 150
"""As much of the title as is embedded with each passage."""


def embedded_text(prefix: str, title: str, passage: str) -> str:
    return f"{prefix}{title[:TITLE_CHARACTERS]}\n{passage}" if title else prefix + passage


def embedded_query(prefix: str, query: str, passage_words: int) -> str:
    """As much of a query as a model reads. Ollama refuses some overlong texts instead of cutting them."""
    return prefix + next((text for text, _ in split(query, max(passage_words, 100))), query[:1000])
