"""The steps, one file or folder each. A step observes without writing, and yields what differs."""

from collections.abc import Iterator

from hybridrag.spec import Spec
from hybridrag_operator.engines.registry import DRIVERS, engines_in_use
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import Step
from hybridrag_operator.steps import (
    backup,
    certificates,
    checks,
    connector,
    dashboards,
    documents,
    embedding_model,
    index,
    insights,
    logins,
    mcp_server,
    model_server,
    opensearch,
    pipelines,
    records,
    settings,
    vectors,
)

STEPS: dict[str, Step] = {
    "Certificates": certificates.observe,
    "Logins": logins.observe,
    "OpenSearch": opensearch.observe,
    "Settings": settings.observe,
    "ModelServer": model_server.observe,
    "EmbeddingModel": embedding_model.observe,
    "Connector": connector.observe,
    "Pipelines": pipelines.observe,
    "Index": index.observe,
    "Backup": backup.observe,
    "Documents": documents.observe,
    "Vectors": vectors.observe,
    "Records": records.observe,
    "Insights": insights.observe,
    "McpServer": mcp_server.observe,
    "Dashboards": dashboards.observe,
    "Checks": checks.observe,
}
"""The steps by their name in the status, in the order in which they run."""
OF_SECURITY = ("Certificates", "Logins")


def is_optional_and_off(name: str, spec: Spec) -> bool:
    wanted = dict.fromkeys(OF_SECURITY, spec.opensearch.is_secure)
    wanted |= {"Backup": bool(spec.backup), "Insights": bool(spec.insights)}
    return not wanted.get(name, True)


def _has_work(name: str, stack: Stack) -> bool:
    if name == "Certificates":
        return stack.defers_security
    answers = bool(stack.facts.get(Cluster))
    if name == "Backup":
        return bool(stack.last_status.backup) or (
            answers and any(one.marked for one in stack.lineages.values())
        )
    return name == "Insights" and answers and stack.catalogue.has_insights


def steps_of(stack: Stack) -> Iterator[str]:
    """The steps of this pass. Run each before taking the next: OpenSearch finds out which engines serve."""
    for name in STEPS:
        if is_optional_and_off(name, stack.spec) and not _has_work(name, stack):
            continue
        owners = [driver for driver in DRIVERS.values() if name in driver.steps]
        if not owners or any(driver in owners for driver in engines_in_use(stack)):
            yield name
