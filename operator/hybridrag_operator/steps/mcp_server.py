"""McpServer: the tokens exist and the Deployment is available."""

from functools import partial
from secrets import token_urlsafe

from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec import SecretKey
from hybridrag_operator.findings import Cause, Drift, Finding, Findings, Waiting, foreign
from hybridrag_operator.observation.facts import Cluster, McpAvailable
from hybridrag_operator.observation.generated import GeneratedSecret
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.platform import MCP_RESTART, McpServer


async def observe(stack: Stack) -> Findings:
    config, auth = stack.config, stack.spec.mcp.auth
    own = [] if auth.jwt else [config.tokens]
    of_entries = [config.token_of(entry) for entry in stack.spec.mcp.entries_with_tokens]
    secrets = {key: await GeneratedSecret.read(stack, "mcp", key.name) for key in own + of_entries}
    generated = [secret for key, secret in secrets.items() if key != auth.token_secret]
    running = await stack.platform.server("mcp")
    for key, secret in secrets.items():
        if key != auth.token_secret and not secret.exists:
            create = {"create a new token": partial(secret.write, {key.key: token_urlsafe(32)})}
            yield Drift(secret.subject, "is missing", create, consequence=MCP_RESTART if running else None)
        elif fault := _token(key, secret, is_generated=key != auth.token_secret):
            yield fault
    async for finding in _revoked(stack, {key.name for key in secrets}):
        yield finding

    keys = [*stack.client_keys, *secrets]
    if running and not stack.facts.get(Cluster):
        # Only the indexes know which keys their models need, so the pods keep those that they have.
        keys += running.secrets
    has_tokens = all(secret.exists and secret.owner != "another stack" for secret in generated)
    token_uids = {secret.name: secret.uid for secret in generated} if has_tokens else None
    waits_for = stack.servers_wait_for or (
        Cluster.step if running and await _nodes_lag_behind(stack) else None
    )
    async for finding in stack.keep(McpServer(keys, token_uids, waits_for=waits_for)):
        yield finding
    # It is read again, since the pods may have become available meanwhile.
    running = await stack.platform.server("mcp")
    if running and running.is_available and all(secrets[key].values.get(key.key) for key in own):
        stack.facts.publish(McpAvailable())


async def _nodes_lag_behind(stack: Stack) -> bool:
    """Whether security has yet to be turned on or off in OpenSearch. New pods could not reach it."""
    opensearch = stack.spec.opensearch
    nodes = None if opensearch.external else await stack.platform.server("opensearch")
    return nodes is not None and nodes.is_secure != opensearch.is_secure


def _token(key: SecretKey, secret: GeneratedSecret, *, is_generated: bool) -> Finding | None:
    if is_generated and secret.owner == "another stack":
        # A user may supply a token under the generated name, but two stacks must not share one.
        return foreign(secret.subject)
    if not secret.values.get(key.key):
        return Waiting(secret.subject, str(MissingKey(key)))
    return secret.retention() if is_generated else None


async def _revoked(stack: Stack, wanted: set[str]) -> Findings:
    """Finds the tokens of removed entries. Otherwise an entry that came back would revive its old token."""
    for name in sorted(set(stack.last_status.token_secrets or ()) - wanted):
        if (secret := await GeneratedSecret.read(stack, "mcp", name)).is_ours:
            yield Drift(
                secret.subject,
                "is no longer wanted",
                {"delete it": partial(stack.platform.delete_secret, secret)},
                Cause.CHANGE,
                consequence=f"The token in Secret {name} is revoked.",
            )
