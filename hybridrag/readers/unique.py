"""Keeps ids unique within a source."""

from hybridrag.readers.model import Problem


class Claims:
    """Which file gave each id. The first file to give an id keeps it."""

    def __init__(self) -> None:
        self._paths: dict[tuple[str, str], str] = {}

    def __contains__(self, key: tuple[str, str]) -> bool:
        return key in self._paths

    def __len__(self) -> int:
        return len(self._paths)

    def claim(self, source: str, id: str, path: str) -> Problem | None:
        if (first := self._paths.get((source, id))) is None:
            self._paths[source, id] = path
            return None
        where = "earlier in this file" if first == path else f"in {first}"
        cause = f'has the duplicate id "{id}", first seen {where}. Only the first is indexed; change one.'
        # The other file may be the one that changes.
        return Problem(path, cause, transient=first != path)
