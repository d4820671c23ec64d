"""Dashboards: deployed and available if enabled, and otherwise absent."""

from hybridrag.values import fingerprint
from hybridrag_operator.findings import Findings, Needs
from hybridrag_operator.manifests.dashboards import LOGIN
from hybridrag_operator.observation.facts import Certified
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.platform import Dashboards


async def observe(stack: Stack) -> Findings:
    credentials = ""
    if stack.spec.dashboards.enabled and stack.spec.opensearch.is_secure:
        secret = await stack.platform.read("Secret", stack.config.login_secret(LOGIN))
        if not secret.exists or not (certified := stack.facts.get(Certified)):
            raise Needs(Certified.step if secret.exists else "Logins", "Dashboards restarts.")
        credentials = fingerprint(secret.version, certified.trusted)
    async for finding in stack.keep(Dashboards(credentials)):
        yield finding
