"""The splitters, by their name in the spec."""

from collections.abc import Iterator

from hybridrag.passages import windows
from hybridrag.passages.piece import Piece
from hybridrag.passages.structure import split_by_structure
from hybridrag.spec.models import Splitter


def pieces(splitter: Splitter, body: str, words: int) -> Iterator[Piece]:
    if splitter == "structure":
        return split_by_structure(body, words)
    return (Piece(text, page) for text, page in windows.split(body, words))
