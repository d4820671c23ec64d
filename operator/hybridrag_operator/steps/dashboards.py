"""Dashboards: deployed and available if enabled, and otherwise absent."""

from hybridrag_operator.findings import Findings
from hybridrag_operator.manifests import dashboards
from hybridrag_operator.stack import Stack
from hybridrag_operator.steps.objects import all_applied
from hybridrag_operator.steps.pods import rolled_out


async def observe(stack: Stack) -> Findings:
    enabled = stack.spec.dashboards.enabled
    manifests = dashboards.service(stack.config), dashboards.deployment(stack.config)
    async for finding in all_applied(stack, *manifests, wanted=enabled, restart="Dashboards restarts."):
        yield finding
    if enabled:
        async for finding in rolled_out(stack, "dashboards"):
            yield finding
