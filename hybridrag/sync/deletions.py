"""Which documents a sync deletes, and the guard against deleting a source by accident."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hybridrag.api.index_client import IndexClient
from hybridrag.errors import HybridRagError
from hybridrag.readers.walk import Patterns
from hybridrag.records import RecordInfo
from hybridrag.sources.registry import kind_of
from hybridrag.spec import Source
from hybridrag.values import counted

SIZEABLE = 20
"""From this many documents on, losing more than half at once is more likely an accident than an edit."""


class MassDelete(HybridRagError):
    """A sync would delete most of a source, or all of it. The caller adds how to allow that."""


@dataclass(frozen=True)
class Guard:
    """Holds back the deletion of documents whose files may be missing by accident."""

    source: str
    size: int
    is_off: bool
    is_holding: bool
    """Whether it stopped the last sync. It then goes on holding, even if the source is no longer sizeable."""
    last_size: int = 0
    """The source's size after the last sync. A restore may since have brought back what that one deleted."""

    def is_too_many(self, missing: int, withdrawn: int = 0) -> bool:
        if 0 < self.last_size < self.size and self.size - missing - withdrawn >= self.last_size:
            return False
        return not self.is_off and any(
            (size >= SIZEABLE or self.is_holding) and missing > size / 2
            for size in (self.size, self.size - withdrawn)
        )

    def objection(self, missing: list[RecordInfo], withdrawn: int, *, is_empty: bool) -> MassDelete | None:
        if missing and is_empty and not self.is_off:
            return MassDelete(
                f'Source "{self.source}" has become empty, so the sync stopped, and did not delete its '
                f'{counted(len(missing), "document")}, such as "{missing[0].id}". '
                "Check its address, and any `include`."
            )
        if self.is_too_many(len(missing), withdrawn):
            return MassDelete(
                f"The sync would delete {len(missing):,} of the {self.size - withdrawn:,} documents of "
                f'source "{self.source}", such as "{missing[0].id}", so it stopped.'
            )
        return None


@dataclass
class Deletions:
    """The stored documents that the source no longer gives."""

    withdrawn: list[RecordInfo] = field(default_factory=list)
    """The documents that are excluded, unpublished, refused or unreadable. The guard does not hold them."""
    missing: list[RecordInfo] = field(default_factory=list)
    objection: MassDelete | None = None
    """Why the missing ones stay."""

    @property
    def allowed(self) -> list[RecordInfo]:
        return self.withdrawn if self.objection else self.withdrawn + self.missing


def left_out(patterns: Patterns, paths: Iterable[str]) -> set[str]:
    """The stored paths that the patterns take down, in a source that gives no document now.

    An `include` that admits none of them may be mistyped, or have come with a new address.
    """
    paths = set(paths) - {""}
    unwanted = {path for path in paths if not patterns.admits(path)}
    return set(filter(patterns.excludes, paths)) if unwanted == paths else unwanted


async def excluded_keys(index: IndexClient, name: str, source: Source) -> set[str]:
    """The keys of the documents, stored under `name`, that the spec of `source` leaves out."""
    named = kind_of(source).paths
    if not (source.include or source.exclude or named):
        return set()
    entries = (await index.listing(source=name)).values()
    paths = {entry.key: entry.path for entry in entries if entry.origin == "spec" and entry.path}
    stored = set(paths.values())
    unwanted = left_out(Patterns(source.include, source.exclude), stored)
    if named and stored.issuperset(named):  # A new address may be an old one mistyped.
        unwanted |= stored.difference(named)
    return {key for key, path in paths.items() if path in unwanted}


async def delete_excluded(index: IndexClient, source: Source) -> int:
    """Deletes the documents that the source's spec leaves out, without fetching the source."""
    if keys := await excluded_keys(index, source.name, source):
        await index.delete(keys)
    return len(keys)
