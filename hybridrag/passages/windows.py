"""Passages as overlapping windows of a fixed number of words."""

from collections.abc import Iterator

from hybridrag.passages.words import WORD

OVERLAP = 0.125
CHARACTERS_PER_WORD = 10
"""Caps a passage that has few spaces, such as a run of base64."""


def _windows(length: int, size: int) -> Iterator[tuple[int, int]]:
    overlap = int(size * OVERLAP)
    for start in range(0, max(length - overlap, min(length, 1)), size - overlap):
        yield start, start + size


def split(body: str, words: int) -> Iterator[tuple[str, int | None]]:
    """Yields each window's text and page. A window never crosses a page."""
    for number, page in enumerate(body.split("\f"), 1):
        starts = [word.start() for word in WORD.finditer(page)]
        for first, last in _windows(len(starts), words):
            window = page[starts[first] if first else 0 : starts[last] if last < len(starts) else None]
            for start, end in _windows(len(window), words * CHARACTERS_PER_WORD):
                if text := window[start:end].strip():
                    yield text, number if "\f" in body else None
