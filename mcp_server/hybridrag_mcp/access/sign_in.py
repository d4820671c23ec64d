"""OAuth sign-in for stacks that take JWTs: points clients to the issuer, and refuses users with no access."""

import re
from typing import Any, cast

from fastmcp.server.auth import AuthProvider, RemoteAuthProvider
from pydantic import AnyHttpUrl
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hybridrag.api.client import Client
from hybridrag.spec import Mcp
from hybridrag.spec.base import URL
from hybridrag_mcp.access.auth import Caller, log, verifier

NO_ENTRY = "None of this token's groups has access. Ask for one to be added to spec.mcp.access."


def signs_in(mcp: Mcp) -> bool:
    """Whether clients are sent to an issuer for their tokens."""
    return bool(mcp.auth.jwt and re.fullmatch(URL, mcp.auth.jwt.issuer))


def provider(client: Client) -> AuthProvider:
    mcp = client.spec.mcp
    if not (jwt := mcp.auth.jwt) or not signs_in(mcp):
        return verifier(client)
    scopes = jwt.scopes
    if scopes is None:
        scopes = [] if mcp.read_only else [jwt.write_scope]
    return RemoteAuthProvider(
        verifier(client),
        # As text. Parsed, it would gain a slash, and clients compare it with the issuer's own spelling.
        [cast(AnyHttpUrl, jwt.issuer)],
        client.config.mcp_url,
        scopes_supported=scopes,
        challenge_scopes=scopes,
        resource_name=f"hybridrag {client.config.name}",
    )


def _require_access_entry(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        token: Any = getattr(scope.get("user"), "access_token", None)
        if isinstance(token, Caller) and token.rights.entries == ():
            log.warning("A JWT matches no entry of spec.mcp.access.", extra={"subject": token.subject})
            # After a 401 the client would send its user to sign in again and again.
            return await PlainTextResponse(NO_ENTRY, 403)(scope, receive, send)
        return await app(scope, receive, send)

    return guarded


AFTER_SIGN_IN = [Middleware(_require_access_entry)]
