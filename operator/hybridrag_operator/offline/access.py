"""What an edit of `mcp.access` grants, in words."""

from collections.abc import Iterator

from hybridrag.spec import Access, Mcp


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
