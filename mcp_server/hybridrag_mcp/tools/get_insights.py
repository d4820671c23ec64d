"""The tool `get_insights`, for the command and the page."""

from typing import Annotated

from pydantic import Field

from hybridrag.insights.report import InsightsReport
from hybridrag_mcp.tools.base import StackTool


class GetInsights(StackTool):
    name = "get_insights"
    title = "Show what people ask"
    limit = 4
    is_listed = False

    async def call(
        self,
        index: Annotated[str, Field(description="Only this index; all when absent")] = "",
        days: Annotated[int, Field(description="Only the last days; all when absent", ge=0, le=999)] = 0,
        limit: Annotated[int, Field(description="Length of each list", ge=1, le=200)] = 20,
    ) -> InsightsReport:
        """Give the use over time, the commonest searches and questions, and those that the documents fail."""
        return await self.view().insights(index, days, limit)
