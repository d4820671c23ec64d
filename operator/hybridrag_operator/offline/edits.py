"""A plan, and what it says of an edit of the sources or of `mcp.access`. No step observes those."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from opensearchpy import TransportError

from hybridrag.errors import HybridRagError
from hybridrag.failures import message_for
from hybridrag.readers.model import Unreadable
from hybridrag.readers.walk import Patterns
from hybridrag.spec import Access, Mcp, Source, Spec
from hybridrag.spec.sources import KINDS
from hybridrag_operator.findings import Needs
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.stack import Stack

PATTERNS = {"include", "exclude"}


@dataclass
class Plan:
    """What applying one manifest would do."""

    stack: str
    is_new: bool
    changes: list[str] = field(default_factory=list)
    """The fields that the edit changes."""
    consequences: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)
    waits: list[str] = field(default_factory=list)
    """What the stack would wait for, as things stand."""
    unchecked: list[str] = field(default_factory=list)
    is_complete: bool = True
    """Whether nothing in `unchecked` may restart a pod, or embed or delete a document."""

    def cannot_tell(self, what: str) -> None:
        self.unchecked.append(what)
        self.is_complete = False


async def add_source_edits(stack: Stack, current: Spec, result: Plan) -> None:
    before = {source.name: source for source in current.sources}
    for source in stack.spec.sources:
        try:
            patterns = Patterns(source.include, source.exclude)
        except Unreadable as error:
            result.blocks.append(f"Source {source.name}: {error}")
            continue
        old, index = before.get(source.name), stack.spec.index_of(source)
        if not old:
            result.cannot_tell(f"The new source {source.name} is synced. A plan does not fetch it to count.")
        elif current.index_of(old) != index:
            result.cannot_tell(
                f"Source {source.name} is synced into the index {index}. A plan does not fetch it to count."
            )
        else:
            await _add_edit(stack, old, source, patterns, result)


async def _add_edit(stack: Stack, old: Source, new: Source, patterns: Patterns, result: Plan) -> None:
    was, now = old.dump(), new.dump()
    edited = {name for name in was | now if was.get(name) != now.get(name)} - {"index", "interval"}
    # Files from another place may have other paths than those in the index.
    if edited and edited.isdisjoint(KINDS):
        await _count_left_out(stack, new, patterns, result)
        if _only_narrows(old, new):
            edited -= PATTERNS
    if edited:
        result.cannot_tell(
            f"What else source {new.name} writes or deletes after the edit of {', '.join(sorted(edited))}. "
            "A plan does not fetch it to count."
        )


def _only_narrows(old: Source, new: Source) -> bool:
    """Whether the new patterns are sure to admit no file that the old ones did not."""
    added = [pattern for pattern in new.exclude if pattern not in old.exclude]
    return (
        (not old.include or old.include == new.include)
        and [pattern for pattern in new.exclude if pattern not in added] == old.exclude
        and not any(pattern.startswith("!") for pattern in added)
    )


async def _count_left_out(stack: Stack, source: Source, patterns: Patterns, result: Plan) -> None:
    index = stack.spec.index_of(source)
    try:
        stack.facts.need(Cluster)
        listing = await stack.client.index(index).listing(source=source.name)
    except (Needs, HybridRagError, TransportError) as error:
        why = "OpenSearch was not read." if isinstance(error, Needs) else message_for(error)
        result.cannot_tell(f"How many documents of source {source.name} its patterns leave out. {why}")
        return
    paths = [entry.path or "" for entry in listing.values() if entry.origin == "spec"]
    if lost := sum(not patterns.admits(path) for path in paths):
        result.consequences.append(
            f"{lost:,} documents of source {source.name} are deleted, since its patterns leave them out."
        )


def grants(old: Mcp, new: Mcp) -> Iterator[str]:
    for entry in new.access or ():
        if entry not in (old.access or ()):
            groups = f" ({', '.join(entry.groups)})" if new.auth.jwt and entry.groups else ""
            yield f"The entry {entry.name}{groups} may then {_rights(entry)}."
    if new.auth.jwt and old.access is not None and new.access is None:
        yield "Every valid JWT may then read everything."


def _rights(entry: Access) -> str:
    if entry.admin:
        return "read and write everything"
    sources = "every source but other entries' own"
    if entry.sources is not None:
        sources = ", ".join([*entry.sources, entry.own_source])
    writes = f", and write to {entry.own_source}" if entry.write else ""
    return f"read {sources} in {', '.join(entry.indexes or ['every index'])}{writes}"
