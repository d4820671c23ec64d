"""The base class of the tools, and what those that name one document share."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from fastmcp.tools import Tool
from fastmcp.utilities.json_schema import compress_schema, dereference_refs
from mcp_types import ToolAnnotations
from pydantic import BaseModel

from hybridrag.api.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.records import Document
from hybridrag.runtime.parameters import spread
from hybridrag_mcp.access.auth import current_rights
from hybridrag_mcp.access.budget import Budget
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.access.view import View
from hybridrag_mcp.tools.arguments import filter_of


class StackTool:
    """One tool of one stack. A subclass adds `call`, whose parameters are the tool's arguments.

    A parameter `where` stands for all the arguments that filter.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    limit: ClassVar[int]
    """The most calls at once. Each tool has its own limit, so that slow answers cannot crowd out searches."""
    capacity: ClassVar[int] = 0
    """The most work at once, in the unit that `call` gives to `budget.spend`."""
    patience: ClassVar[float] = 40
    """Seconds that a large call may wait for its turn. Many clients give up on a call after 60."""
    writes: ClassVar[bool] = False
    is_slow: ClassVar[bool] = False
    """A slow call is answered as an event stream, which carries its progress and can be cancelled."""
    is_listed: ClassVar[bool] = True
    """Whether assistants are shown it. Unlisted tools serve the command and the page, under equal rights."""
    reply: ClassVar[type[BaseModel] | None] = None
    """The schema of its reply, if `call` writes the reply itself."""
    call: Callable[..., Awaitable[BaseModel]]

    def __init__(self, client: Client) -> None:
        self.spec = client.spec
        self.budget = Budget(self.capacity, calls=self.limit, patience=self.patience)
        self.definition = self._define()
        """The tool as FastMCP lists and runs it."""
        # Views are reused, because each caches its indexes' `_meta`.
        views: dict[tuple[object, ...], View] = {}

        def view() -> View:
            rights = current_rights()
            key = (rights.is_unlimited, *(entry.name for entry in rights.entries or ()))
            if key not in views:
                views[key] = View(client, rights)
            return views[key]

        self.view = view
        """Returns the stack as the current caller may see it. A tool has no other access to the stack."""

    @property
    def is_offered(self) -> bool:
        return not (self.writes and self.spec.mcp.read_only)

    def _define(self) -> Tool:
        hints = ToolAnnotations(
            read_only_hint=not self.writes,
            destructive_hint=self.writes,
            idempotent_hint=True,
            open_world_hint=False,
        )
        tool = Tool.from_function(
            spread(self.call, "where", filter_of), name=self.name, title=self.title, annotations=hints
        )
        if self.reply:
            tool.output_schema = compress_schema(
                self.reply.model_json_schema(mode="serialization"), prune_titles=True
            )
        # Some clients cannot follow $ref, and some refuse an argument that the schema forbids.
        tool.parameters = dereference_refs(tool.parameters)
        tool.parameters.pop("additionalProperties", None)
        tool.output_schema = tool.output_schema and dereference_refs(tool.output_schema)
        return tool


class PageTool(StackTool):
    """A tool that only the page calls."""

    is_listed = False

    @property
    def is_offered(self) -> bool:
        return self.spec.mcp.page


def single_match(documents: list[Document]) -> Document:
    """Gives the one document that a call names, and logs its source."""
    if len(documents) > 1:
        sources = ", ".join(sorted(document.source for document in documents))
        raise InvalidInput(f"Several sources have a document with this id: {sources}. Name one as `source`.")
    log_documents(sources=[documents[0].source])
    return documents[0]


def managed_by_source(document: Document, advice: str) -> InvalidInput:
    return InvalidInput(f'The document {document.id!r} belongs to the source "{document.source}". {advice}')
