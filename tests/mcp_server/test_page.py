"""The server's part of the page. tests/page has the browser's."""

import pytest

from hybridrag_mcp.page.markup import rendered


def flat(element):
    inner = "".join(child if isinstance(child, str) else flat(child) for child in element.children)
    return f"«{inner}»" if element.tag == "mark" else inner


@pytest.mark.parametrize(
    ("markdown", "quote", "shown"),
    [
        ("One. Two *and* three. Two.", "Two *and* three.", "One. «Two »«and»« three». Two."),
        ("Same. Other. Same. Other!", "Same. Other!", "Same. Other. «Same. Other»!"),
        ("Go [home](http://x/end). The end.", "Go [home](http://x/end).", "«Go »«home». The end."),
        ("|a|b|\n|-|-|\n|c|d|\n|e|f|", "|c|d|", "ab«c»«d»ef"),
        ("```\ndef __init__():\n  pass\n```", "def __init__():", "«def __init»__():\n  pass\n"),
        ("Nothing here.", "elsewhere", "Nothing here."),
    ],
)
def test_a_quote_is_marked_where_it_stands(markdown, quote, shown):
    assert flat(rendered(markdown, quote=quote)) == shown


def test_a_querys_words_are_marked_in_any_form_but_its_filler_is_not():
    text = "The Printers of ERR_42, not ERR_43. 図書館"
    assert (
        flat(rendered(text, query="the printer err_42 館"))
        == "The «Printers» of «ERR_42», not ERR_43. 図書«館»"
    )


@pytest.mark.parametrize(
    "title", ["Pages {#__pages__}", "Pages {: #pages .wide}", '<a id="pages"></a> Pages']
)
def test_the_id_of_a_heading_is_not_shown(title):
    assert flat(rendered(f"## {title}\n\nWrite {{#id}}.", query="pages")) == "«Pages»Write {#id}."


def test_deep_nesting_loses_no_text():
    for markdown in (
        "> " * 90 + "deep",
        "*a " * 2000 + "deep " + "b* " * 2000,
        "![" * 150 + "deep" + "](x)" * 150,
    ):
        assert "deep" in flat(rendered(markdown))


async def test_the_page_is_public_under_a_strict_policy_and_can_be_turned_off(serve):
    server, without = await serve(), await serve(mcp={"page": False})
    for path in ("/", "/page/main.js"):
        policy = (await server.http.get(server.url + path)).headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy
        assert (await without.http.get(without.url + path)).status_code == 404
    assert "MCP is at /mcp" in (await server.post({}, path="/")).text
    assert "offers only" in await without.refusal("render_markdown", texts=[])
    assert "limit of 200,000" in await server.refusal("render_markdown", texts=[{"markdown": "a" * 200_001}])


async def test_an_assistant_that_signs_in_is_given_no_token(serve, issuer):
    server = await serve(mcp={"auth": issuer.auth})
    call = {"name": "describe_page", "arguments": {"url": "https://rag.example.com/mcp", "token": "mine"}}
    reply = await server.post({"id": 1, "method": "tools/call", "params": call}, token=issuer())
    assert "https://rag.example.com/mcp" in reply.text and "mine" not in reply.text
