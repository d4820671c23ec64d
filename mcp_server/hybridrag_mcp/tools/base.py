"""What every tool says about itself."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from pydantic import BaseModel

from hybridrag.api.client import Client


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
        self.client = client

    @property
    def is_offered(self) -> bool:
        return not (self.writes and self.client.spec.mcp.read_only)
