"""McpServer: the token exists and the Deployment is available."""

from functools import partial
from secrets import token_urlsafe

from hybridrag.runtime.secrets import MissingKey
from hybridrag_operator.manifests import common, mcp
from hybridrag_operator.manifests.opensearch import storage
from hybridrag_operator.observation.facts import Cluster, McpAvailable
from hybridrag_operator.observation.findings import Cause, Drift, Findings, Waiting
from hybridrag_operator.observation.objects import all_applied, applied, is_ours, owned, owner
from hybridrag_operator.observation.pods import rolled_out
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    config, auth, keys, token_uid = stack.config, stack.spec.mcp.auth, stack.client_keys, ""
    async for finding in all_applied(stack, mcp.service(config)):
        yield finding
    if budget := await applied(
        stack, common.disruption_budget(config, "mcp"), wanted=stack.spec.mcp.replicas > 1
    ):
        yield budget

    has_token = True
    if not auth.jwt:
        subject = f"Secret {config.tokens.name}"
        secret = await stack.kube.get("Secret", config.tokens.name, watched=False)
        retained = storage(stack.spec).retain
        if not secret and not auth.token_secret:
            fresh = mcp.token_secret(config, token_urlsafe(32))
            create = partial(stack.kube.create, fresh if retained else owned(stack, fresh))
            yield Drift(subject, "is missing", {"create a new token": create})
            return
        if not secret or not secret.get("data", {}).get(config.tokens.key):
            has_token = False
            yield Waiting(subject, str(MissingKey(config.tokens)))
        elif not auth.token_secret:
            token_uid = secret["metadata"]["uid"]
            if is_ours(stack, secret) and retained == ("ownerReferences" in secret["metadata"]):
                patch = {"metadata": {"ownerReferences": None if retained else owner(stack)}}
                follow = partial(stack.kube.patch, "Secret", config.tokens.name, patch)
                yield Drift(
                    subject, "is not retained as the volume is", {"set its owner": follow}, Cause.CHANGE
                )
        keys.append(config.tokens)

    actual = await stack.kube.get("Deployment", stack.names.of("mcp")) or {}
    if actual and not stack.facts.get(Cluster):
        # Only the indexes know which keys their models need, so the pods keep those that they have.
        keys += common.mounted_secrets(actual["spec"]["template"])
    deployment = mcp.deployment(config, stack.operator.image, keys, token_uid)
    if drift := await applied(
        stack, deployment, restart="The MCP pods are replaced one by one, with no outage."
    ):
        yield drift
    async for finding in rolled_out(stack, "mcp"):
        yield finding
    service = await stack.kube.get("Service", stack.names.of("mcp")) or {}
    routed = service.get("spec", {}).get("selector") == stack.names.selector("mcp")
    if has_token and routed and actual.get("status", {}).get("availableReplicas", 0) > 0:
        stack.facts.publish(McpAvailable())
