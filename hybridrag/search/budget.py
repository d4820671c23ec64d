"""How the passages of all hits share one budget of characters."""

from dataclasses import replace

from hybridrag.passages.piece import Piece


def share_out(ranked: list[tuple[str, Piece]], budget: int) -> dict[str, list[Piece]]:
    """Takes each passage in turn if it still fits. Gives those taken by their document's key, best first."""
    taken: dict[str, list[Piece]] = {}
    for key, piece in ranked:
        before = taken.get(key, [])
        after = _adding(before, piece)
        if (cost := _length(after) - _length(before)) <= budget:
            taken[key], budget = after, budget - cost
    return taken


def _length(pieces: list[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def _adding(pieces: list[Piece], new: Piece) -> list[Piece]:
    """A passage that is joined to others takes the place of the best of them."""
    apart, place = [], None
    for number, piece in enumerate(pieces):
        if both := _joined(*sorted([piece, new], key=lambda one: one.offset or 0)):
            new, place = both, number if place is None else place
        else:
            apart.append(piece)
    apart.insert(len(apart) if place is None else place, new)
    return apart


def _joined(left: Piece, right: Piece) -> Piece | None:
    """As one passage, if they touch or overlap under one heading and on one page."""
    assert left.offset is not None and right.offset is not None
    start = left.text[: len(left.text) - (left.tail or 0)] + (left.gap or "")
    overlap = left.offset + len(start) - (left.lead or 0) - right.offset
    if overlap < 0 or (left.anchor, left.page) != (right.anchor, right.page):
        return None
    rest = right.text[(right.lead or 0) + overlap :]
    return replace(left, text=start + rest, tail=right.tail, gap=right.gap) if rest else left
