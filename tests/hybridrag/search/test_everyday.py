"""Look-ups as people type them, through MCP, in both engines and with the real MiniLM.

`everyday/cases.jsonl` names the document that must come first. The cases are model-labelled.
"""

import json
from pathlib import Path

from testkit.syncing import sync

FOLDER = Path(__file__).parent / "everyday"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]
CROWDED = {
    "webhook retries": ["site/docs/webhooks.md", "site/docs/dead-letters.md"],
    "lost laptop": ["drive/sales/laptop-policy.md", "drive/security/wiping.md"],
    "meal allowance": ["policies/meals-2026.md", "policies/meals-2023.md"],
}
NOT_COVERED = [
    "김치찌개 만드는 방법",
    "ดาวอังคาร",
    "ラーメンのレシピ",
    "如何做红烧肉",
    "Как приготовить борщ",
    "Wie backe ich einen Apfelkuchen mit Streuseln?",
    "which wine goes with roast lamb",
    "2.7.9",
    "HR-999",
    "--no-such-flag",
    "lunch",
    ">>",
]


async def test_what_is_there_comes_first_and_what_is_not_is_weak(serve, engine):
    server = await serve(**{"inference": "Pipelines", "embedding": {}} | engine)
    await sync(server.client, FOLDER / "documents")
    async with server.mcp() as mcp:

        async def search(query, **arguments):
            return (await mcp.call_tool("hybrid_search", {"query": query} | arguments)).structured_content

        replies = {case["query"]: await search(case["query"]) for case in CASES}
        assert {query: reply["hits"][0]["id"] for query, reply in replies.items()} == {
            case["query"]: case["first"] for case in CASES
        }
        assert [query for query, reply in replies.items() if reply["weak"]] == []
        assert [query for query in NOT_COVERED if not (await search(query))["weak"]] == []

        for query, current in CROWDED.items():
            assert [hit["id"] for hit in (await search(query))["hits"][: len(current)]] == current

        # Neither the model nor the keywords make anything of these questions alone.
        for query in ("휴직 제도가 있나요", "can I disappear for a quarter once I have been here for ages"):
            reply = await search(query, also=["sabbatical policy", "Staff may take a sabbatical."])
            assert (reply["hits"][0]["id"], reply["weak"]) == ("office/sabbatical.md", False)
