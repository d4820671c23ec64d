"""Two writers call every tool with arguments drawn from its schema, so a new tool is tested unasked."""

import json
import random
import time

from hybridrag.records import Document
from hybridrag.state.receipts import Receipt

ROUNDS = 14
RED = {"name": "red", "indexes": ["documents"], "sources": ["site"], "write": True}
BLUE = {"name": "blue", "indexes": ["documents"], "write": True, "sources": ["site", "notes"]}
SECRET = "zqxj"
"""In every part of a hidden document that no argument names."""
HIDDEN = [
    Document(
        id=id,
        source=source,
        origin=origin,
        title=f"Library {SECRET}",
        body=f"# Pay {SECRET}\n\nThe library opens at nine for {SECRET}. Salary: 91000.",
        path=f"pay/{SECRET}.md",
        url=f"https://example.com/{SECRET}",
        revision=SECRET,
        metadata={"band": "top", SECRET: SECRET},
    )
    for id, source, origin in [
        ("pay.md", "payroll", "spec"),
        ("hours.md", "payroll", "spec"),
        ("plan", "api", "api"),
        (SECRET, SECRET, "cli"),
    ]
]
IDS = ["pay.md", "hours.md", "plan", HIDDEN[0].key]
TEXTS = ["When does the library open?", "salary 91000", "pay", "sallary", '"library opens at nine for"']
GUESSES = {
    "id": IDS,
    "index": ["documents", "documents", "documents", "people"],
    "source": ["payroll", "api", "api-red", "api-blue", "site"],
    "path": ["pay/", "pay.md", "hours"],
    "query": TEXTS,
    "question": TEXTS,
}
"""Likely values, by an argument's name. Any other argument gets any of them."""
VARYING = ("score", "seconds", "weak")
"""Ranking uses the statistics of the whole index, as docs/access.md says."""


def draw(chance, name, schema):
    match schema.get("type"):
        case "array":
            return [draw(chance, name, schema["items"])]
        case "object":
            return chance.choice([{"band": "top"}, {"band": "low"}])
        case "boolean":
            return chance.random() < 0.5
        case "integer" | "number":
            return min(chance.choice([10, 5000]), schema.get("maximum", 10))
    return chance.choice(GUESSES.get(name) or [value for values in GUESSES.values() for value in values])


def arguments_for(chance, schema):
    return {
        name: draw(chance, name, field)
        for name, field in schema["properties"].items()
        if name in schema.get("required", ()) or chance.random() < 0.3
    }


def comparable(value):
    if isinstance(value, dict):
        is_weak = "Nothing found is close" in str(value.get("warning"))
        kept = value | ({"warning": None} if is_weak else {})
        return {key: comparable(item) for key, item in kept.items() if key not in VARYING}
    return sorted(map(comparable, value), key=str) if isinstance(value, list) else value


async def test_a_limited_token_cannot_tell_that_hidden_documents_exist(serve, models):
    server = await serve(
        indexes=[{"name": "documents"}, {"name": "people"}, {"name": SECRET}], mcp={"access": [RED, BLUE]}
    )
    for index in server.client.spec.index_names:
        await server.client.collection(index).write(HIDDEN)
    for index, source in (("documents", "payroll"), ("people", "site")):
        failed = Receipt(index=index, source=source, fingerprint="", started=time.time(), error=SECRET)
        await failed.save(server.client.state)
    # To red, the stack must look like this one, which has no hidden document and no other writer.
    twin = await serve(mcp={"access": [RED]})

    chance, worked = random.Random(17), set()
    async with (
        server.mcp() as owner,
        server.mcp(token="red-token") as red,
        server.mcp(token="blue-token") as blue,
        twin.mcp(token="red-token") as alone,
    ):
        tools = await owner.list_tools()
        assert await red.list_tools() == await alone.list_tools()
        for tool in [tool for _ in range(ROUNDS) for tool in chance.sample(tools, len(tools))]:
            arguments = arguments_for(chance, tool.input_schema)
            marked = {
                key: f"{value} by blue" if key in ("title", "body") else value
                for key, value in arguments.items()
            }
            assert SECRET not in (await blue.call_tool_mcp(tool.name, marked)).model_dump_json()

            models.requests.clear()
            reply, expected = [await mcp.call_tool_mcp(tool.name, arguments) for mcp in (red, alone)]
            seen = reply.model_dump_json() + json.dumps(models.requests)
            assert not [word for word in (SECRET, "by blue", "A late book") if word in seen], (
                tool.name,
                arguments,
            )
            if reply.is_error or expected.is_error:
                assert reply.content == expected.content, (tool.name, arguments)
            else:
                assert comparable(reply.structured_content) == comparable(expected.structured_content), (
                    arguments
                )
                worked |= {tool.name, *["prompt"] * bool(models.requests)}
        assert SECRET in (await owner.call_tool_mcp("hybrid_search", {"query": "salary"})).model_dump_json()
    assert worked == {"prompt", *(tool.name for tool in tools)}
    kept = [document async for document in server.client.index().read(d.key for d in HIDDEN)]
    assert kept == HIDDEN
