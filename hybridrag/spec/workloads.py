"""The parts of the spec that become pods."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from hybridrag.spec.access import Access
from hybridrag.spec.base import (
    CaSecret,
    Key,
    Model,
    ObjectName,
    Quantity,
    Reference,
    Rule,
    SecretKey,
    Size,
    Text,
    Url,
    keyed_by_name,
)

OPENSEARCH_IMAGE = "opensearchproject/opensearch:3.8.0"
OAuthScope = Annotated[str, StringConstraints(pattern=r"^[!#-\[\]-~]+$", max_length=256)]


class Resources(Model):
    """A container's requests and limits."""

    requests: dict[str, Quantity] = {}
    """What the scheduler reserves."""
    limits: dict[str, Quantity] = {}
    """What the container may use."""


class Toleration(Model):
    """A taint that the pods tolerate."""

    key: str | None = None
    """Key of the taint."""
    operator: Literal["Exists", "Equal"] | None = None
    """Whether the value must match."""
    value: str | None = None
    """Value of the taint."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """Effect to tolerate; all when absent."""
    toleration_seconds: int | None = None
    """How long a NoExecute taint is tolerated."""


class Workload(Model):
    """What can be set for any of a stack's pods."""

    resources: Resources | None = None
    """Requests and limits, in place of the defaults."""
    node_selector: dict[str, str] | None = None
    """Labels that the pods' node must have."""
    tolerations: list[Toleration] | None = None
    """Taints that the pods tolerate."""
    pod_labels: dict[str, str] | None = None
    """Extra labels for the pods."""
    pod_annotations: dict[str, str] | None = None
    """Extra annotations for the pods."""
    service_account_name: ObjectName | None = None
    """Service account of the pods. Its token is never mounted."""
    image_pull_secrets: list[Reference] | None = None
    """Secrets for pulling the image."""


class Storage(Model):
    """The volume of each OpenSearch node."""

    size: Size = "10Gi"
    """Size of each node's claim. It can grow, where the storage class allows that."""
    class_name: ObjectName | None = None
    """Storage class; the cluster's default when absent. Immutable."""
    retain: bool = True
    """Keep the claims and the generated Secrets when the stack is deleted."""


class External(Model):
    """An OpenSearch cluster that someone else runs."""

    url: Url
    """Address of the cluster."""
    login_secret: Reference | None = None
    """Secret with the keys `username` and `password`. It may rotate."""
    ca_secret: CaSecret | None = None
    """Secret with the cluster's private CA. It may rotate."""


class Security(Model):
    """TLS and logins for the managed cluster."""

    # With no default in the CRD, `security: {}` stays valid beside an external cluster.
    enabled: bool | None = None
    """Require TLS and a login; `true` when absent. Changing it restarts all nodes together."""
    tls_secret: Reference | None = None
    """Your own certificate for HTTP, as `tls.crt`, `tls.key` and `ca.crt`. It may rotate."""

    rules = (
        Rule(
            "tlsSecret has no use with enabled: false",
            "!has(self.enabled) || self.enabled || !has(self.tlsSecret)",
            lambda self: self.enabled is not False or not self.tls_secret,
        ),
    )


class EnvVar(Model):
    """One environment variable."""

    name: Key
    """Name of the variable."""
    value: str
    """Its value."""


def _new_and_old(present: str, value: str, otherwise: str = "''") -> tuple[str, str]:
    """Gives CEL for an optional field after and before an edit, so that removing it counts as a change."""
    new = f"({present} ? {value} : {otherwise})"
    return new, new.replace("self", "oldSelf")


class OpenSearch(Workload):
    """The cluster that holds the documents."""

    image: Text | None = None
    """Image of the nodes; `opensearchproject/opensearch:3.8.0` when absent. It cannot be downgraded."""
    replicas: Annotated[int, Field(ge=1, le=15)] = 1
    """Number of nodes, which can only grow. With three, the stack survives the loss of one."""
    shards: Annotated[int, Field(ge=1, le=64)] = 1
    """Primary shards of each index. Changing it builds a new index while the old one serves."""
    prefix: Annotated[str, StringConstraints(pattern=r"^[a-z0-9][-_a-z0-9]*$", max_length=100)] | None = None
    """Start of every name in OpenSearch; `<namespace>.<stack>` when absent. Immutable."""
    storage: Storage | None = None
    """Each node's volume."""
    env: list[EnvVar] | None = None
    """Extra environment variables. The heap is half the memory, unless `OPENSEARCH_JAVA_OPTS` sets it."""
    settings: dict[str, str] | None = None
    """Extra node settings, as in `opensearch.yml`."""
    external: External | None = None
    """Use a cluster that someone else runs."""
    security: Security | None = None
    """TLS and logins, which are on when this is absent. The image needs the security plugin."""

    rules = (
        Rule(
            "security is for the managed cluster; an external one takes loginSecret and caSecret",
            "!has(self.external) || !has(self.security) || "
            "!(has(self.security.tlsSecret) || has(self.security.enabled) && self.security.enabled)",
            lambda self: (
                not (self.external and self.security and (self.security.enabled or self.security.tls_secret))
            ),
        ),
        Rule(
            "an external cluster takes no image, storage or replicas",
            "!has(self.external) || !(has(self.image) || has(self.storage) || self.replicas > 1)",
            lambda self: not self.external or not (self.image or self.storage or self.replicas > 1),
        ),
        Rule(
            "a stack cannot move between managed and external: export it, and sync into a new stack",
            "has(self.external) == has(oldSelf.external)",
        ),
        Rule(
            "prefix is immutable: the stack's indexes and models are found by it",
            "{} == {}".format(*_new_and_old("has(self.prefix)", "self.prefix")),
        ),
        Rule(
            "storage.className is immutable: a claim cannot move to another class",
            "{} == {}".format(
                *_new_and_old("has(self.storage) && has(self.storage.className)", "self.storage.className")
            ),
        ),
        Rule(
            "storage.size cannot shrink: Kubernetes only grows claims",
            "!quantity({}).isLessThan(quantity({}))".format(
                *_new_and_old("has(self.storage)", "self.storage.size", f"'{Storage().size}'")
            ),
        ),
        Rule(
            "replicas cannot shrink: removing nodes can lose the quorum and the only copy of a shard",
            "self.replicas >= oldSelf.replicas",
        ),
    )

    @property
    def is_secure(self) -> bool:
        """Whether the managed cluster has TLS and logins. An external one has whatever its owner gave it."""
        return not self.external and not (self.security and self.security.enabled is False)


class Jwt(Model):
    """The issuer whose tokens are accepted."""

    jwks_url: Url
    """Where the issuer publishes its keys."""
    issuer: Text
    """Required `iss` claim. If it is a URL, clients are sent there to sign in."""
    audience: Text
    """Required `aud` claim."""
    write_scope: Text = "hybridrag:write"
    """Scope that the writing tools require."""
    groups_claim: Text = "groups"
    """Claim that lists a user's groups, for `mcp.access`."""
    scopes: Annotated[list[OAuthScope], Field(max_length=20)] | None = None
    """Scopes that a client asks for at sign-in; when absent, `writeScope` unless the stack is read-only."""


class Auth(Model):
    """How callers prove who they are."""

    token_secret: SecretKey | None = None
    """Your own Secret of bearer tokens, one on each line. It replaces the generated `<stack>-mcp`."""
    jwt: Jwt | None = None
    """Verify JWTs instead of fixed tokens."""

    rules = (
        Rule(
            "set tokenSecret or jwt, not both",
            "!(has(self.tokenSecret) && has(self.jwt))",
            lambda self: not (self.token_secret and self.jwt),
        ),
    )


class Mcp(Workload):
    """The MCP server."""

    replicas: Annotated[int, Field(ge=1, le=50)] = 1
    """Number of server pods."""
    auth: Auth = Auth()
    """How callers prove who they are."""
    access: Annotated[list[Access], keyed_by_name(max_length=100)] | None = None
    """Limited rights, by team. Once it is set, a JWT that matches no entry is refused."""
    read_only: bool = False
    """Remove the writing tools."""
    page: bool = True
    """Serve the search page at `/`."""
    public_url: Url | None = None
    """The server's address behind a proxy, with any path prefix that the proxy strips."""
    service_type: Literal["ClusterIP", "NodePort", "LoadBalancer"] = "ClusterIP"
    """Type of the Service `<stack>-mcp`."""

    @property
    def entries_with_tokens(self) -> list[Access]:
        return [] if self.auth.jwt else self.access or []


class Dashboards(Workload):
    """OpenSearch Dashboards."""

    enabled: bool = False
    """Deploy OpenSearch Dashboards, as the Service `<stack>-dashboards` on port 5601."""
    image: Text | None = None
    """Its image; when absent, the official one of the version in the tag of `opensearch.image`."""
