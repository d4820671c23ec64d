"""Works out what a caller may read and write, from its entries in `mcp.access`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hybridrag.spec import API, Access
from hybridrag.spec.access import OWN_SOURCES, belongs_to_entry
from hybridrag.values import Json


@dataclass(frozen=True)
class DocumentScope:
    """The documents of one index that a caller may read. It implements the library's `Scope`."""

    written: frozenset[str]
    """In these sources, the caller may read the documents that an access entry wrote."""
    shared: frozenset[str] | None
    """In these sources, the caller may read all other documents. None means every source."""

    def clauses(self) -> list[Json]:
        of_an_entry = {"bool": {"filter": [{"prefix": {"source": OWN_SOURCES}}, {"term": {"origin": "api"}}]}}
        written = {"filter": [{"terms": {"source": sorted(self.written)}}, of_an_entry]}
        shared: Json = {"must_not": of_an_entry}
        if self.shared is not None:
            shared["filter"] = {"terms": {"source": sorted(self.shared)}}
        return [{"bool": {"should": [{"bool": written}, {"bool": shared}]}}]

    def admits(self, record: Mapping[str, Any]) -> bool:
        if belongs_to_entry(record["source"], record.get("origin")):
            return record["source"] in self.written
        return self.shared is None or record["source"] in self.shared


@dataclass(frozen=True)
class Rights:
    """A caller's rights. Each entry grants its sources in its own indexes, and not in another entry's."""

    entries: tuple[Access, ...] | None = None
    """The caller's entries. None for the stack's own token, and for everyone if `mcp.access` is not set."""
    declared: tuple[Access, ...] = ()
    """All of the stack's entries."""

    @property
    def is_unlimited(self) -> bool:
        return self.entries is None or self.is_admin

    @property
    def is_admin(self) -> bool:
        return any(entry.admin for entry in self.entries or ())

    def has(self, index: str) -> bool:
        return self.is_unlimited or bool(self._for(index))

    def scope(self, index: str) -> DocumentScope | None:
        """Returns the documents that the caller may read in an index, or None if it may read all."""
        if self.is_unlimited:
            return None
        entries = self._for(index)
        named = {source for entry in entries for source in entry.sources or ()}
        # An entry that has lost `write` still reads what it wrote.
        own = {entry.own_source for entry in entries}
        # The name of another entry's source grants what that entry wrote, and no folder of the same name.
        others = {entry.own_source for entry in self.declared} - own
        has_all = any(entry.sources is None for entry in entries)
        return DocumentScope(frozenset(named | own), None if has_all else frozenset(named - others))

    def writable_sources(self, index: str) -> list[str]:
        """Returns the sources that the caller may write to. New documents go to the first."""
        if self.is_unlimited:
            return [API]
        return [entry.own_source for entry in self._for(index) if entry.write]

    def _for(self, index: str) -> list[Access]:
        return [entry for entry in self.entries or () if entry.indexes is None or index in entry.indexes]
