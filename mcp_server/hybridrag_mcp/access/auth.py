"""Who is calling: the holder of one of the stack's tokens, or of a JWT."""

import hmac
import logging
from hashlib import sha256
from typing import Any

import httpx
from fastmcp.server.auth import AccessToken, TokenVerifier
from fastmcp.server.auth.providers.jwt import JWTVerifier
from fastmcp.utilities.auth import decode_jwt_header

from hybridrag.api.client import Client
from hybridrag.errors import Unavailable
from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec.workloads import Jwt

log = logging.getLogger("hybridrag.auth")
ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")


def caller(token: AccessToken | None) -> str | None:
    return (token.subject or token.client_id) if token else None


def verifier(client: Client) -> TokenVerifier:
    jwt = client.spec.mcp.auth.jwt
    return Jwts(client, jwt) if jwt else Tokens(client)


class Tokens(TokenVerifier):
    """Reads the Secret at each request, so that tokens rotate without a restart."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client = client

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            lines = self.client.secrets(self.client.config.tokens).removeprefix("\ufeff").splitlines()
        except (MissingKey, UnicodeError) as error:
            log.error("The tokens cannot be read: %s", error)
            return None
        valid = filter(None, map(str.strip, lines))
        if not any(hmac.compare_digest(token.encode(), known.encode()) for known in valid):
            return None
        return AccessToken(
            token=token, client_id=f"token:{sha256(token.encode()).hexdigest()[:8]}", scopes=[]
        )


class Jwts(TokenVerifier):
    """FastMCP's verifier knows one algorithm, and issuers differ, so there is one for each."""

    def __init__(self, client: Client, jwt: Jwt) -> None:
        super().__init__()
        self.verifiers = {algorithm: _JwtVerifier(client, jwt, algorithm) for algorithm in ALGORITHMS}

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            chosen = self.verifiers[decode_jwt_header(token)["alg"]]
        except (ValueError, LookupError, TypeError):
            return None
        return await chosen.verify_token(token)


class _JwtVerifier(JWTVerifier):
    def __init__(self, client: Client, jwt: Jwt, algorithm: str) -> None:
        super().__init__(jwks_uri=jwt.jwks_url, issuer=jwt.issuer, audience=jwt.audience, algorithm=algorithm)
        self.client, self.url = client, jwt.jwks_url

    async def _fetch_jwks(self) -> dict[str, Any]:
        """By way of spec.network. A client passed to the constructor would miss a rotated CA bundle."""
        try:
            http = self.client.http.to(self.url, self.client.spec.network, self.client.secrets)
            keys: dict[str, Any] = (await http.get(self.url, timeout=10)).raise_for_status().json()
        except (httpx.HTTPError, Unavailable, ValueError) as error:
            log.error("The keys at %s cannot be fetched (%r). Check spec.mcp.auth.jwt.", self.url, error)
            raise ValueError("no keys") from error
        return keys
