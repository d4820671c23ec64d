import ssl

import pytest
import trustme
from joserfc.jwk import RSAKey

from testkit.double.issuer import authorization_server

LIST = {"id": 1, "method": "tools/list"}


async def test_without_a_valid_token_every_path_gives_401(server):
    for token in (None, "wrong", "secre"):
        assert (await server.post(LIST, token=token)).status_code == 401
        assert (await server.post(LIST, "/messages/?session_id=0", token=token)).status_code == 401
    assert (await server.http.get(f"{server.url}/sse")).status_code == 401


async def test_tokens_rotate_without_a_restart(server):
    async def accepted():
        return [token for token in ("secret", "next") if (await server.post(LIST, token=token)).is_success]

    server.tokens.write_bytes(b"\xef\xbb\xbfsecret\r\n\r\n next \r\n")
    assert await accepted() == ["secret", "next"]
    server.tokens.write_text("next")
    assert await accepted() == ["next"]
    server.tokens.unlink()
    assert await accepted() == []


async def test_origin_is_checked(serve):
    server = await serve(mcp={"publicUrl": "https://tools.example/search"})
    for origin, status in {
        "https://tools.example": 200,
        "http://localhost:6274": 200,
        "http://tools.example": 403,
        "https://tools.example.other.example": 403,
        "null": 403,
        "http://[": 403,
    }.items():
        assert (await server.post(LIST, origin=origin)).status_code == status, origin
    assert (await server.post(LIST, origin="http://other.example", host="other.example")).status_code == 403
    assert (await server.post(LIST, host="demo-mcp.default.svc:8000")).status_code == 200


@pytest.fixture
async def issuer(tmp_path):
    """Publishes its keys over TLS, under a private CA."""
    ca, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    ca.issue_cert("127.0.0.1").configure_cert(context)
    (tmp_path / "configmap/ca").mkdir(parents=True)
    ca.cert_pem.write_to_path(tmp_path / "configmap/ca/ca.crt")
    async with authorization_server(context) as issuer:
        yield issuer


async def test_jwts_are_verified_and_writing_needs_its_scope(serve, issuer):
    server = await serve(mcp={"auth": issuer.auth}, network={"caBundle": {"name": "ca"}})
    for token in (
        issuer(aud="mail"),
        issuer(iss="x"),
        issuer(exp=1),
        issuer(key=RSAKey.generate_key()),
        "secret",
    ):
        assert (await server.post(LIST, token=token)).status_code == 401
    for algorithm in ("RS256", "ES256"):
        assert (await server.call("hybrid_search", issuer(algorithm), query="library"))["hits"]
    assert '"hybridrag:write"' in await server.refusal("delete_document", issuer(), id="fees.md")
    assert (await server.call("delete_document", issuer(scope="hybridrag:write"), id="fees.md"))["deleted"]


async def test_keys_are_fetched_under_a_ca_bundle_that_was_rotated_after_the_start(serve, issuer, tmp_path):
    bundle = tmp_path / "configmap/ca/ca.crt"
    current = bundle.read_text()
    trustme.CA().cert_pem.write_to_path(bundle)
    server = await serve(mcp={"auth": issuer.auth}, network={"caBundle": {"name": "ca"}})
    assert (await server.post(LIST, token=issuer("RS256"))).status_code == 401
    bundle.write_text(current)
    # After a failed fetch, the verifier of that algorithm waits 30 s before the next.
    assert (await server.post(LIST, token=issuer("ES256"))).status_code == 200


async def test_keys_under_an_unknown_ca_are_not_trusted(serve, issuer, caplog):
    server = await serve(mcp={"auth": issuer.auth})
    assert (await server.post(LIST, token=issuer())).status_code == 401
    assert "Check spec.mcp.auth.jwt" in caplog.text
