"""What every tool says about itself."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from pydantic import BaseModel

from hybridrag.api.client import Client
from hybridrag_mcp.access.auth import current_rights
from hybridrag_mcp.access.view import View


class StackTool:
    """One tool of one stack. A subclass adds `call`, whose parameters are the tool's arguments."""

    name: ClassVar[str]
    title: ClassVar[str]
    limit: ClassVar[int]
    """Most calls at once."""
    writes: ClassVar[bool] = False
    is_slow: ClassVar[bool] = False
    """A slow call is answered as an event stream, which carries its progress and can be cancelled."""
    call: Callable[..., Awaitable[BaseModel]]

    def __init__(self, client: Client) -> None:
        self.spec = client.spec
        # They are kept, because each remembers what its indexes say of themselves.
        views: dict[tuple[str, ...] | None, View] = {}

        def view() -> View:
            rights = current_rights()
            names = None if rights.is_unlimited else tuple(entry.name for entry in rights.entries or ())
            if names not in views:
                views[names] = View(client, rights)
            return views[names]

        self.view = view
        """Gives the stack as the running call's caller may see it. A tool has no other way to it."""

    @property
    def is_offered(self) -> bool:
        return not (self.writes and self.spec.mcp.read_only)
