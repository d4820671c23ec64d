"""Words and passages, counted as OpenSearch's standard tokenizer counts them."""

import re
from collections.abc import Iterator

OVERLAP = 0.125
CHARACTERS_PER_WORD = 10
"""Caps a passage that has few spaces, such as a run of base64."""
TITLE_CHARACTERS = 150
"""As much of the title as is embedded with each passage."""

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2600-\u27bf\u3040-\ud7ff\U00010000-\U0003ffff"
_LETTER = rf"[^\W{_UNSPACED}]"
_JOINER = r"(?<=[^\W\d])['’.:](?=[^\W\d])|(?<=\d)[.,](?=\d)"
WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}(?:{_LETTER}|{_JOINER}){{0,254}}")


def _windows(length: int, size: int) -> Iterator[tuple[int, int]]:
    overlap = int(size * OVERLAP)
    for start in range(0, max(length - overlap, min(length, 1)), size - overlap):
        yield start, start + size


def split(body: str, words: int) -> Iterator[tuple[str, int | None]]:
    """Each passage and its page. A passage never crosses a page."""
    for number, page in enumerate(body.split("\f"), 1):
        starts = [word.start() for word in WORD.finditer(page)]
        for first, last in _windows(len(starts), words):
            window = page[starts[first] if first else 0 : starts[last] if last < len(starts) else None]
            for start, end in _windows(len(window), words * CHARACTERS_PER_WORD):
                if text := window[start:end].strip():
                    yield text, number if "\f" in body else None


def embedded_text(prefix: str, title: str, passage: str) -> str:
    return f"{prefix}{title[:TITLE_CHARACTERS]}\n{passage}" if title else prefix + passage


def embedded_query(prefix: str, query: str, passage_words: int) -> str:
    """As much of a query as a model reads. Ollama refuses some overlong texts instead of cutting them."""
    return prefix + next((text for text, _ in split(query, max(passage_words, 100))), query[:1000])
