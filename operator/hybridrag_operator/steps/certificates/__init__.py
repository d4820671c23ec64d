"""Certificates: with security on, OpenSearch has certificates that its clients trust, renewed in time."""

import ssl
from functools import lru_cache, partial

from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec import SecretKey
from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Findings, Waiting, foreign
from hybridrag_operator.manifests import opensearch, security
from hybridrag_operator.observation.facts import Certified
from hybridrag_operator.observation.generated import GeneratedSecret
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.steps.certificates.authority import Authority
from hybridrag_operator.steps.certificates.pairs import Pair, load_key, pems
from hybridrag_operator.steps.certificates.rotation import Wanted, next_change, served
from hybridrag_operator.workloads.platform import SecurityFiles


async def observe(stack: Stack) -> Findings:
    config = stack.config
    if stack.defers_security:
        yield await _deferral(stack)
        return

    names = [
        config.opensearch_ca.name,
        *(security.certificate_secret(config, one) for one in security.LAYERS),
    ]
    ca, http, transport = secrets = [await GeneratedSecret.read(stack, "opensearch", name) for name in names]
    if taken := next((secret for secret in secrets if secret.exists and not secret.is_ours), None):
        yield foreign(taken.subject)
        return
    authority = Authority.read(ca.values)
    findings: list[Finding | None] = [_of_authority(ca, authority)]
    host, trusted = config.host("opensearch"), http.values.get("ca.crt", "")
    if authority:
        findings.append(next_change(transport, _own(authority, "transport", config), host))
        wanted = await _users(stack) or _own(authority, "http", config)
        findings.append(wanted if isinstance(wanted, Waiting) else next_change(http, wanted, host))
    for finding in filter(None, findings):
        yield finding
    is_usable = not served(http).refusal(trusted, host)
    async for finding in stack.keep(SecurityFiles(trusted if is_usable else None)):
        yield finding
    if is_usable and transport.exists:
        stack.facts.publish(Certified(trusted, authority and _as_admin(authority.admin, trusted)))


async def _deferral(stack: Stack) -> Finding:
    image, lacking = opensearch.image(stack.spec), await stack.platform.images_without_security()
    meanwhile = "Meanwhile the stack serves with no login."
    if lacking and image not in lacking:
        # The edit that names another image must not look stalled while the nodes restart with it.
        wait = f"Security waits until the nodes run {image}."
        return Waiting("Security", f"{wait} {security.no_plugin(min(lacking))} {meanwhile}")
    return Blocked(f"{security.no_plugin(image)} {meanwhile}")


def _of_authority(secret: GeneratedSecret, authority: Authority | None) -> Finding | None:
    async def make() -> None:
        await secret.write(Authority.new().values)

    if not authority:
        return Drift(
            secret.subject, "holds no usable CA" if secret.exists else "is missing", {"make a CA": make}
        )
    if authority.ca.is_due:
        return Drift(secret.subject, "is due for renewal", {"make a new CA": make}, Cause.ROUTINE)
    return secret.retention()


def _own(authority: Authority, layer: str, config: Config) -> Wanted:
    parts = f"{config.host('opensearch')}.cluster.local".split(".")
    hosts = [*(".".join(parts[:count]) for count in (1, 2, 3, 5)), "localhost", "127.0.0.1"]
    return Wanted(
        [authority.ca.chain],
        lambda pair: authority.has_issued(pair, layer) and not pair.is_due,
        partial(authority.issue, layer, hosts),
    )


async def _users(stack: Stack) -> Wanted | Waiting | None:
    """The user's certificate is copied, and only once it is known to work."""
    settings = stack.spec.opensearch.security
    if not settings or not (named := settings.tls_secret):
        return None
    secret, host = (
        await GeneratedSecret.read(stack, "opensearch", named.name),
        stack.config.host("opensearch"),
    )
    if missing := [key for key in ("tls.crt", "tls.key", "ca.crt") if not secret.values.get(key)]:
        return Waiting(secret.subject, str(MissingKey(SecretKey(name=named.name, key=missing[0]))))
    try:
        pair = Pair.of(secret.values["tls.crt"], load_key(secret.values["tls.key"]))
        cas = pems(secret.values["ca.crt"])
    except (ValueError, TypeError):
        refusal: str | None = "it needs PEM certificates, and an RSA or ECDSA key with no passphrase"
    else:
        if not (refusal := pair.refusal("".join(cas), host)):
            return Wanted(cas, pair.__eq__, lambda: pair)
    return Waiting(
        secret.subject,
        f"{secret.subject} cannot serve {host}: {refusal}. See spec.opensearch.security.tlsSecret.",
    )


@lru_cache(maxsize=32)
def _as_admin(admin: Pair, trusted: str) -> ssl.SSLContext:
    return admin.present_with(ssl.create_default_context(cadata=trusted))
