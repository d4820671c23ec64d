"""Dashboards: deployed and available if enabled, and otherwise absent."""

from hybridrag.values import fingerprint
from hybridrag_operator.manifests import dashboards
from hybridrag_operator.observation.facts import Certified
from hybridrag_operator.observation.findings import Findings, Needs
from hybridrag_operator.observation.objects import all_applied
from hybridrag_operator.observation.pods import rolled_out
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    enabled = stack.spec.dashboards.enabled
    credentials = await _credentials(stack) if enabled and stack.spec.opensearch.is_secure else ""
    manifests = dashboards.service(stack.config), dashboards.deployment(stack.config, credentials)
    async for finding in all_applied(stack, *manifests, wanted=enabled, restart="Dashboards restarts."):
        yield finding
    if enabled:
        async for finding in rolled_out(stack, "dashboards"):
            yield finding


async def _credentials(stack: Stack) -> str:
    secret = await stack.kube.get("Secret", stack.config.login_secret(dashboards.LOGIN), watched=False)
    if not secret or not (certified := stack.facts.get(Certified)):
        raise Needs(Certified.step if secret else "Logins", "Dashboards restarts.")
    return fingerprint(secret["metadata"]["resourceVersion"], certified.trusted)
