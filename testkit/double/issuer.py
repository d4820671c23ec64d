"""An OAuth authorization server whose user is always signed in."""

import base64
import secrets
import time
from contextlib import asynccontextmanager
from hashlib import sha256

from aiohttp import web
from aiohttp.test_utils import TestServer
from joserfc import jwt
from joserfc.jwk import ECKey, RSAKey
from yarl import URL


class Issuer:
    """Call it to get a JWT with these claims."""

    def __init__(self):
        self.keys = {"RS256": RSAKey.generate_key(auto_kid=True), "ES256": ECKey.generate_key(auto_kid=True)}
        self.url, self.groups, self.grants = None, [], {}

    def __call__(self, algorithm="RS256", key=None, **claims):
        valid = {"iss": self.url, "aud": "search", "sub": "reader", "exp": time.time() + 600}
        header = {"alg": algorithm, "kid": self.keys[algorithm].kid}
        return jwt.encode(header, valid | claims, key or self.keys[algorithm])

    @property
    def auth(self):
        return {"jwt": {"jwksUrl": f"{self.url}/keys", "issuer": self.url, "audience": "search"}}

    async def jwks(self, _):
        return web.json_response({"keys": [key.as_dict(private=False) for key in self.keys.values()]})

    async def metadata(self, _):
        endpoints = {
            f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "registration")
        }
        methods = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
        return web.json_response({"issuer": self.url} | endpoints | methods)

    async def register(self, request):
        return web.json_response(await request.json() | {"client_id": "registered"}, status=201)

    async def authorize(self, request):
        self.grants[code := secrets.token_hex(8)] = asked = dict(request.query)
        raise web.HTTPFound(URL(asked["redirect_uri"]).with_query(code=code, state=asked["state"]))

    async def token(self, request):
        form = await request.post()
        asked = self.grants[form["code"]]
        proof = base64.urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).rstrip(b"=")
        if proof.decode() != asked["code_challenge"]:
            return web.json_response({"error": "invalid_grant"}, status=400)
        token = self(scope=asked.get("scope", ""), groups=self.groups)
        return web.json_response({"access_token": token, "token_type": "Bearer", "expires_in": 600})


@asynccontextmanager
async def authorization_server(tls=None):
    issuer, app = Issuer(), web.Application()
    app.router.add_get("/keys", issuer.jwks)
    app.router.add_get("/.well-known/oauth-authorization-server", issuer.metadata)
    app.router.add_post("/registration", issuer.register)
    app.router.add_get("/authorization", issuer.authorize)
    app.router.add_post("/token", issuer.token)
    listener = TestServer(app)
    await listener.start_server(ssl=tls)
    issuer.url = str(listener.make_url(""))
    yield issuer
    await listener.close()
