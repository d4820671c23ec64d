"""Verifies a caller's bearer token, which is one of the stack's tokens or a JWT, and finds its rights."""

import hmac
import logging
from hashlib import sha256
from typing import Any, cast

import httpx
import httpx2
from fastmcp.server.auth import AccessToken, TokenVerifier
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.server.dependencies import get_access_token
from fastmcp.utilities.auth import decode_jwt_header
from pydantic import InstanceOf

from hybridrag.api.client import Client
from hybridrag.errors import Unavailable
from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec.workloads import Jwt
from hybridrag_mcp.access.rights import Rights

log = logging.getLogger("hybridrag.auth")
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")


class Caller(AccessToken):
    """A verified token, with the rights that it grants."""

    rights: InstanceOf[Rights]


def current_rights() -> Rights:
    """Returns the rights of the current call. Only a call made within this process has no token."""
    token = get_access_token()
    return cast(Caller, token).rights if token else Rights()


def caller_name(token: AccessToken | None) -> str | None:
    if isinstance(token, Caller) and token.rights.entries:
        return ",".join(entry.name for entry in token.rights.entries)
    return (token.subject or token.client_id) if token else None


def verifier(client: Client) -> TokenVerifier:
    jwt = client.spec.mcp.auth.jwt
    return AnyAlgorithmJwtVerifier(client, jwt) if jwt else SecretTokenVerifier(client)


class SecretTokenVerifier(TokenVerifier):
    """Verifies the stack's own tokens. It reads their Secrets at each request, so they can be rotated."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        config = client.config
        self.client = client
        entries = tuple(client.spec.mcp.entries_with_tokens)
        self.secrets = [(config.token_of(entry), Rights((entry,), entries)) for entry in entries]
        # The unlimited token comes last, so that a token which is in both kinds of Secret is limited.
        self.secrets.append((config.tokens, Rights()))

    async def verify_token(self, token: str) -> AccessToken | None:
        given, faults = token.encode(), []
        for secret, rights in self.secrets:
            try:
                lines = self.client.secrets(secret).removeprefix("\ufeff").splitlines()
            except (MissingKey, UnicodeError):
                faults.append(secret.name)
                continue
            if any(hmac.compare_digest(given, known.encode()) for known in map(str.strip, lines) if known):
                name = f"token:{sha256(given).hexdigest()[:8]}"
                return Caller(token=token, client_id=name, scopes=[], rights=rights)
        if faults:
            log.error("The tokens in the Secret %s cannot be read.", ", ".join(faults))
        return None


class AnyAlgorithmJwtVerifier(TokenVerifier):
    """Verifies JWTs. FastMCP's verifier accepts only one algorithm, so this keeps one for each."""

    def __init__(self, client: Client, jwt: Jwt) -> None:
        super().__init__()
        self.access, self.groups_claim = client.spec.mcp.access, jwt.groups_claim
        http = httpx2.AsyncClient(transport=_JwksTransport(client, jwt.jwks_url))
        self.verifiers = {
            algorithm: JWTVerifier(
                jwks_uri=jwt.jwks_url,
                issuer=jwt.issuer,
                audience=jwt.audience,
                algorithm=algorithm,
                http_client=http,
            )
            for algorithm in ALGORITHMS
        }

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            chosen = self.verifiers[decode_jwt_header(token)["alg"]]
        except (ValueError, LookupError, TypeError):
            return None
        verified = await chosen.verify_token(token)
        return verified and Caller(**dict(verified), rights=self._rights(verified.claims))

    def _rights(self, claims: dict[str, Any]) -> Rights:
        if self.access is None:
            return Rights()
        # Some issuers send a single group without the list.
        claim = claims.get(self.groups_claim)
        groups = claim if isinstance(claim, list) else [claim]
        own = tuple(entry for entry in self.access if any(group in groups for group in entry.groups))
        return Rights(own, tuple(self.access))


class _JwksTransport(httpx2.AsyncBaseTransport):
    """Fetches the issuer's keys through spec.network, with the CA bundle as it is at each request."""

    def __init__(self, client: Client, url: str) -> None:
        self.client, self.url = client, url

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            http = self.client.http.to(self.url, self.client.spec.network, self.client.secrets)
            keys = (await http.get(self.url, timeout=10)).raise_for_status().json()
        except (httpx.HTTPError, Unavailable, ValueError) as error:
            log.error("The keys at %s cannot be fetched (%r). Check spec.mcp.auth.jwt.", self.url, error)
            raise ValueError("no keys") from error
        return httpx2.Response(200, json=keys)
