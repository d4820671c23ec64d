"""Who gets in, from where, and what a document can do to a reader."""

import json

import pytest
from playwright.async_api import Error, expect

from hybridrag.records import Document
from testkit.double.scripted import reply
from testkit.servers.server import free_port
from tests.fixtures.mcp import listening

TEAM = {"name": "team", "sources": ["notes"]}
TRAP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
HOSTILE = Document(
    id=TRAP,
    title=TRAP,
    path=TRAP,
    source=TRAP,
    url="javascript:alert(3)",
    body=f"""# Trap {TRAP}

The trap is {TRAP} [a](javascript:alert(4)) [b](JaVaScRiPt&colon;alert(5)) [c](<java\tscript:alert(6)>)
<javascript:alert(7)> [d](data:text/html,x) [e](blob:x) [f](relative) ![g](http://127.0.0.1:1/seen.png)

<iframe srcdoc="{TRAP}"></iframe><a href="javascript:alert(8)">h</a><style>* {{ display: none }}</style>

| trap |
|---|
| <svg onload=alert(9)> |
""",
)


async def test_a_shared_address_asks_for_a_token_and_then_shows_only_what_that_may_read(page, library):
    server = await library(mcp={"access": [TEAM]}, insights={})
    await page.goto(f"{server.url}/?q=library+book")
    for token in ("wrong", " team-token "):
        await expect(page.get_by_label("Access token")).to_be_focused()
        await expect(page.get_by_text("That token was refused.")).to_have_count(int(token != "wrong"))
        await page.keyboard.type(f"{token}\n")
        await expect(page.get_by_text("That token was refused.")).to_have_count(int(token == "wrong"))
    await expect(page.locator(".cards > li > h2")).to_have_text(["Fees"])
    await expect(page.locator("nav a")).to_have_text(["Search", "Ask", "Browse", "Connect"])
    await page.get_by_role("link", name="Browse").click()
    await expect(page.locator(".sources h2")).to_have_text(["notes"])
    for address, refusal in (
        ("view=insights", "Only the stack's own"),
        ("view=read&id=hours.md", "No document"),
    ):
        await page.goto(f"{server.url}/?{address}")
        await expect(page.get_by_role("alert")).to_contain_text(refusal)

    await page.get_by_role("button", name="Sign out").click()
    await page.go_back()
    await expect(page.get_by_label("Access token")).to_be_visible()
    assert await page.evaluate("localStorage.length") == 0
    await page.goto(f"{page.url}#token=secret")
    await expect(page.get_by_role("link", name="Insights")).to_be_visible()
    assert "secret" not in page.url


async def test_a_documents_markup_and_links_stay_text_in_every_view(page, library, models):
    server = await library()
    await server.client.collection().write([HOSTILE])
    models.script = [reply(f"The trap is {TRAP} [a](javascript:alert(4))")]
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))

    async def is_harmless():
        await expect(page.locator("main")).to_contain_text(TRAP)
        await expect(page.locator("main").locator("script, img, iframe, svg, style")).to_have_count(0)
        addresses = await page.locator("a").evaluate_all("links => links.map(link => link.href)")
        return all(address.startswith(server.url) for address in addresses)

    only = f"source={TRAP}"
    for address in (f"view=ask&q=What is the trap?&{only}", f"view=browse&{only}", f"q=trap&{only}"):
        await page.goto(f"{server.url}/?{address}#token=secret")
        await expect(page.locator(".origin").first).to_be_visible()
        assert await is_harmless(), address
    await page.locator(".cards h2 a").click()
    await expect(page.locator("article").get_by_role("cell")).to_have_text("<svg onload=alert(9)>")
    assert await is_harmless() and hosts == {server.url.split("/")[2]}
    with pytest.raises(Error, match="TrustedHTML"):
        await page.evaluate("document.body.innerHTML = '<b>'")
    page.faults.clear()


@pytest.mark.parametrize("address", ["/team/rag", "/team/rag/"])
async def test_behind_a_prefix_it_works_and_copies_the_public_address(page, library, address):
    port = free_port()
    public = f"http://127.0.0.1:{port}/team/rag"
    server = await library(mcp={"publicUrl": public})

    async def proxy(scope, receive, send):
        if scope["type"] == "http":
            assert scope["path"].startswith("/team/rag")
            await server.app(scope | {"path": scope["path"].removeprefix("/team/rag") or "/"}, receive, send)

    async with listening(proxy, port) as origin:
        await page.goto(f"{origin}{address}?q=library#token=secret")
        await expect(page.locator(".cards > li > h2").first).to_have_text("Hours")
        await page.get_by_role("link", name="Connect").click()
        await page.get_by_role("button", name="Copy for Cursor").click()
        await expect(page.get_by_text("Copied")).to_be_visible()
        await expect(page.locator("main")).not_to_contain_text("secret")
        [copied] = json.loads(await page.evaluate("navigator.clipboard.readText()"))["mcpServers"].values()
    assert (copied["url"], copied["headers"]) == (f"{public}/mcp", {"Authorization": "Bearer secret"})


async def test_a_jwt_without_access_is_told_so_and_can_sign_out(page, library, issuer):
    server = await library(mcp={"auth": issuer.auth, "access": [TEAM | {"groups": ["staff"]}]})
    await page.goto(f"{server.url}/#token={issuer(groups=['guests'])}")
    await expect(page.get_by_role("alert")).to_contain_text("None of this token's groups has access")
    await page.get_by_role("button", name="Sign out").click()
    await expect(page.get_by_label("Access token")).to_be_visible()
