"""The steps. Each observes without writing, and yields what differs with the remedies for it."""

from collections.abc import Callable

from hybridrag.spec import Spec
from hybridrag_operator.findings import Findings
from hybridrag_operator.stack import Stack
from hybridrag_operator.steps import (
    checks,
    connector,
    dashboards,
    documents,
    embedding,
    index,
    mcp,
    opensearch,
    pipelines,
    settings,
)

Step = Callable[[Stack], Findings]

STEPS: dict[str, Step] = {
    "OpenSearch": opensearch.observe,
    "Settings": settings.observe,
    "EmbeddingModel": embedding.observe,
    "Connector": connector.observe,
    "Pipelines": pipelines.observe,
    "Index": index.observe,
    "Documents": documents.observe,
    "McpServer": mcp.observe,
    "Dashboards": dashboards.observe,
    "Checks": checks.observe,
}


def steps_for(spec: Spec) -> dict[str, Step]:
    absent = ("Settings", "Pipelines") if spec.inference == "Direct" else ()
    return {name: step for name, step in STEPS.items() if name not in absent}
