"""The tool `describe_page`, for the page."""

from typing import Annotated

from pydantic import BaseModel, Field

from hybridrag.runtime.assistants import configurations
from hybridrag_mcp.access.sign_in import signs_in
from hybridrag_mcp.tools.base import PageTool
from hybridrag_mcp.tools.cluster_health import IndexHealth, indexes_of

HIDDEN = "********"


class Assistant(BaseModel):
    name: str
    shown: str
    copied: str


class PageDescription(BaseModel):
    stack: str
    indexes: list[IndexHealth]
    asks: bool
    insights: bool
    assistants: list[Assistant]


class DescribePage(PageTool):
    name = "describe_page"
    title = "Describe the page"
    limit = 32

    async def call(
        self,
        url: Annotated[str, Field(description="The address at which the page reaches MCP", max_length=2048)],
        token: Annotated[str, Field(description="To put in the configurations", max_length=16_384)] = "",
    ) -> PageDescription:
        """Give the stack's name, what the caller may use, and the configuration for each assistant."""
        view = self.view()
        # The request's own token is never given back, since a proxy may have added it.
        token = "" if signs_in(self.spec.mcp) else token
        shown, copied = (configurations(view.name, url, text) for text in (token and HIDDEN, token))
        return PageDescription(
            stack=view.name,
            indexes=await indexes_of(view),
            asks=self.spec.llm is not None,
            insights=view.sees_insights and self.spec.insights is not None,
            assistants=[Assistant(name=name, shown=shown[name], copied=copied[name]) for name in shown],
        )
