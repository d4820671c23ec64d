"""Dashboards: deployed and available if enabled, and otherwise absent."""

from hybridrag_operator.manifests import dashboards
from hybridrag_operator.observation.findings import Findings
from hybridrag_operator.observation.objects import all_applied
from hybridrag_operator.observation.pods import rolled_out
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    enabled = stack.spec.dashboards.enabled
    manifests = dashboards.service(stack.config), dashboards.deployment(stack.config)
    async for finding in all_applied(stack, *manifests, wanted=enabled, restart="Dashboards restarts."):
        yield finding
    if enabled:
        async for finding in rolled_out(stack, "dashboards"):
            yield finding
