"""What a caller's entries in `mcp.access` add up to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hybridrag.spec import API, Access
from hybridrag.spec.access import OWN_SOURCES
from hybridrag.values import Json


@dataclass(frozen=True)
class Reach:
    """The documents of one index that a caller may read. It is a `Scope`."""

    sources: frozenset[str]
    has_shared: bool
    """Whether it also has every document that no entry wrote. A folder may be called `api-docs` too."""

    def clauses(self) -> list[Json]:
        either: list[Json] = [{"terms": {"source": sorted(self.sources)}}]
        if self.has_shared:
            of_an_entry = [{"prefix": {"source": OWN_SOURCES}}, {"term": {"origin": "api"}}]
            either.append({"bool": {"must_not": {"bool": {"filter": of_an_entry}}}})
        return [{"bool": {"should": either}}]

    def admits(self, record: Mapping[str, Any]) -> bool:
        is_of_an_entry = record["source"].startswith(OWN_SOURCES) and record.get("origin") == "api"
        return record["source"] in self.sources or (self.has_shared and not is_of_an_entry)


@dataclass(frozen=True)
class Rights:
    """Each entry grants its sources in its indexes. Several never combine into more than that."""

    entries: tuple[Access, ...] | None = None
    """None for the stack's own token, and for every caller while `mcp.access` is not set."""

    @property
    def is_unlimited(self) -> bool:
        return self.entries is None or self.is_admin

    @property
    def is_admin(self) -> bool:
        return any(entry.admin for entry in self.entries or ())

    def has(self, index: str) -> bool:
        return self.is_unlimited or bool(self._for(index))

    def reach(self, index: str) -> Reach | None:
        """None if nothing is hidden."""
        if self.is_unlimited:
            return None
        entries = self._for(index)
        named = {source for entry in entries for source in entry.sources or ()}
        # An entry that has lost `write` still reads what it wrote.
        own = {entry.own_source for entry in entries}
        return Reach(frozenset(named | own), any(entry.sources is None for entry in entries))

    def writable_sources(self, index: str) -> list[str]:
        """New documents go to the first."""
        if self.is_unlimited:
            return [API]
        return [entry.own_source for entry in self._for(index) if entry.write]

    def _for(self, index: str) -> list[Access]:
        return [entry for entry in self.entries or () if entry.indexes is None or index in entry.indexes]
