"""What a caller of the MCP server may read and write."""

from typing import Annotated

from pydantic import Field, StringConstraints

from hybridrag.spec.base import API, Model, Name, Text

OWN_SOURCES = f"{API}-"
"""The prefix of every source that belongs to an entry of `mcp.access`."""
SourceName = Annotated[str, StringConstraints(min_length=1, max_length=63)]


class Access(Model):
    """The rights of one team or program."""

    name: Annotated[str, StringConstraints(pattern=r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$", max_length=40)]
    """Names the caller in the log. Its token is in the Secret `<stack>-mcp-<name>`."""
    indexes: Annotated[list[Name], Field(min_length=1, max_length=20)] | None = None
    """Indexes that it may use; all when absent."""
    sources: Annotated[list[SourceName], Field(max_length=100)] | None = None
    """Sources that it may read besides its own; when absent, all but other entries' own."""
    write: bool = False
    """Let it write and delete in a source of its own, `api-<name>`."""
    admin: bool = False
    """Grant everything that the stack's own token may do."""
    groups: Annotated[list[Text], Field(max_length=100)] = []
    """With `auth.jwt`, the entry applies to a JWT that has any of these groups."""

    @property
    def own_source(self) -> str:
        return OWN_SOURCES + self.name


def belongs_to_entry(source: str, origin: str | None) -> bool:
    """Whether an entry of `mcp.access` wrote a document. A synced folder may be called `api-docs` too."""
    return source.startswith(OWN_SOURCES) and origin == "api"
