"""Copies, versions, translations and old pages, through MCP, in both engines and with the real MiniLM."""

from hybridrag.records import Document
from hybridrag.sync.recipe import Recipe
from testkit.samples import write
from testkit.syncing import sync

CONTRACT = "# Service agreement\n\nThis is between us and {}. Either may end it with {} days of notice."
TOPICS = ["webhook", "upload", "export", "import", "backup", "email"]
FILES = {
    "policies/meals.md": "---\ndate: 2026-01-10\nowner: Finance\n---\n"
    "# Travel\n\nOn a trip you may spend $85 a day on meals.",
    "policies/per-diem.md": "---\ndate: 2023-01-10\nstatus: superseded\n---\n"
    "# Meal allowance\n\nThe daily meal allowance on a trip is $50.",
    "archive/gym.md": "# Gym perk\n\nThe company pays for a gym membership.",
    "laptops.md": "# Laptop policy\n\nHand in a replaced laptop at the service desk.",
    "archive/laptops.md": "# Laptop policy\n\nYou may keep a replaced laptop.",
    "contracts/acme.md": CONTRACT.format("Acme", 30),
    "contracts/birch.md": CONTRACT.format("Birch", 90),
    "guide/parking.md": "# Parking\n\nVisitors may park in the garage under the building for two hours.",
    "guide/de/parking.md": "# Parken\n\nBesucher dürfen zwei Stunden in der Garage unter dem Gebäude parken.",
    "en/leave.md": "# Leave\n\nEmployees in England get 28 days of leave each year.",
    "fr/leave.md": "# Congés\n\nLes employés en France ont droit à 25 jours de congé par an.",
    "password-v1.md": "# Passwords\n\nPasswords expire after 90 days.",
    "password-v2.md": "# Signing in\n\nWe no longer force rotation.",
    "onboarding.md": "# Onboarding\n\nOn your first day you get a badge at the reception.",
    "hr/onboarding.md": "# Onboarding\n\nOn your first day you sign the contract with the people team.",
    **{f"teams/{team}/doors.md": "# Door codes\n\nThe door code changes each month." for team in range(120)},
    "rota.md": "# Platform team\n\nThe platform team meets on Tuesdays at ten.",
    **{
        f"archive/{n}.md": f"# Platform team meeting {n}\n\nThe platform team meets." for n in range(100, 170)
    },
    "teams/night.md": "# After hours\n\nIf you forget the door code at night, ring the guard.",
    **{
        f"docs/1.{minor}/{topic}.md": f"# Retries of {topic}s\n\nA failed {topic} is retried over TLS 1.2, "
        f"{'with a pause that doubles' if minor == 24 else f'{minor + 100} times'}."
        + " The flag --linger_ms sets a pause."
        * (minor == 3 and topic == "email")
        for minor in range(25)
        for topic in TOPICS
    },
}
FIRST = {
    "What is the daily meal allowance?": "policies/meals.md",
    "What was the meal allowance in 2023?": "policies/per-diem.md",
    "is the previous laptop policy still valid": "laptops.md",
    "the old meal allowance": "policies/per-diem.md",
    "Does the company pay for a gym?": "archive/gym.md",
    "What do I do with my old laptop?": "laptops.md",
    "the previous laptop policy": "archive/laptops.md",
    "archive/laptops.md": "archive/laptops.md",
    "How many times is a webhook retried?": "docs/1.24/webhook.md",
    "webhook retries in 1.7": "docs/1.7/webhook.md",
    "How often does version 1.2 retry an upload?": "docs/1.2/upload.md",
    "Is an upload retried over TLS 1.2?": "docs/1.24/upload.md",
    "When does the platform team meet?": "rota.md",
    "do passwords expire": "password-v2.md",
    "--linger_ms": "docs/1.3/email.md",
    "Where can visitors park?": "guide/parking.md",
    "Wo dürfen Besucher in der Garage parken?": "guide/de/parking.md",
    "notice period for Birch": "contracts/birch.md",
}


async def test_each_page_takes_one_place_in_the_edition_that_was_asked_for(serve, engine, tmp_path):
    server = await serve(**{"inference": "Pipelines", "embedding": {}} | engine)
    await sync(server.client, write(tmp_path / "docs", FILES), Recipe("docs", "cli", shown=["owner"]))
    async with server.mcp() as mcp:

        async def hits(query, **arguments):
            found = (await mcp.call_tool("hybrid_search", {"query": query} | arguments)).structured_content[
                "hits"
            ]
            assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
            return found

        async def ids(query, **arguments):
            return [hit["id"] for hit in await hits(query, **arguments)]

        for k in (1, 5):
            assert {query: (await ids(query, k=k))[0] for query in FIRST} == FIRST

        current, old = await hits("What is the daily meal allowance?", k=2)
        assert (current["updated"], current["metadata"]) == ("2026-01-10", {"owner": "Finance"})
        assert (old["updated"], old["outdated"], "outdated" in current) == ("2023-01-10", True, False)

        doors, night = await hits("door code", k=2)
        assert (len(doors["copies"]), doors["more_copies"], night["id"]) == (5, 114, "teams/night.md")
        assert set(await ids("is retried", k=6)) == {f"docs/1.24/{topic}.md" for topic in TOPICS}
        [webhooks] = await hits("webhook retries", k=1)
        assert webhooks["copies"][0] == {"id": "docs/1.23/webhook.md", "outdated": True}

        # With the current version filtered out, the newest that is left stands for each page.
        assert set(await ids("is retried", k=6, path="docs/1.1")) == {f"docs/1.19/{one}.md" for one in TOPICS}
        assert (await ids("meal allowance", metadata={"status": "superseded"})) == ["policies/per-diem.md"]

        assert set(await ids("days of notice", k=2)) == {"contracts/acme.md", "contracts/birch.md"}
        assert set(await ids("onboarding", k=2)) == {"onboarding.md", "hr/onboarding.md"}
        assert set(await ids("days of leave in France", k=2)) == {"en/leave.md", "fr/leave.md"}
        assert (await hits("garage"))[0]["copies"] == [{"id": "guide/de/parking.md"}]

        explained = await server.call("explain_ranking", query="webhook retries", id="docs/1.3/webhook.md")
        assert (explained["place"], explained["shown_as"]) == (1, "docs/1.24/webhook.md")


async def test_a_copy_that_the_caller_may_not_read_is_not_named_and_takes_no_place(serve):
    server = await serve(mcp={"access": [{"name": "guest", "sources": ["public"]}]})
    text = {"title": "Doors", "body": "The door code changes each month."}
    await server.client.collection().write(
        [
            Document(id="old", source="public", outdated=True, **text),
            Document(id="new", source="staff", **text),
        ]
    )
    [everything] = (await server.call("hybrid_search", query="door code", k=1))["hits"]
    [guests] = (await server.call("hybrid_search", "guest-token", query="door code"))["hits"]
    assert everything["copies"] == [{"id": "old", "source": "public", "outdated": True}]
    assert (guests["id"], guests["outdated"], "copies" in guests) == ("old", True, False)


async def test_filters_go_by_date_and_leave_out_paths_and_values(server):
    await server.client.collection().write(
        Document(id=id, path=id, body=f"Note {id}", source="log", updated=day, metadata={"team": id[0]})
        for id, day in [("a/1", "2024-12-31"), ("a/2", "2025-01-01"), ("b/3", "2025-06-01"), ("c/4", None)]
    )
    await server.call("index_document", id="5", title="", body="Note", metadata={"status": "deprecated"})
    for where, expected in [
        ({"updated_after": 2025}, ["a/2", "b/3"]),
        ({"updated_after": "2025-01-01T09:00:00Z", "updated_before": "2025-06"}, ["a/2"]),
        ({"updated_before": "2025-01-01"}, ["a/1"]),
        ({"exclude_path": "a/", "outdated": "exclude"}, ["b/3", "c/4"]),
        ({"exclude_metadata": {"team": ["a", "b"], "status": "deprecated"}}, ["c/4"]),
        ({"outdated": "only"}, ["5"]),
    ]:
        where |= {"source": ["log", "api"]}
        listed = await server.call("list_documents", **where)
        found = await server.call("hybrid_search", query="note", **where)
        assert (
            [one["id"] for one in listed["documents"]]
            == sorted(hit["id"] for hit in found["hits"])
            == expected
        )
    assert (await server.call("list_documents", path="b/"))["documents"][0]["updated"] == "2025-06-01"
    assert (await server.call("get_document", id="b/3"))["updated"] == "2025-06-01"
    assert "that value" in (await server.call("list_documents", metadata={"team": ">a"}))["warning"]

    for where, cause in [
        ({"metadata": {"date": {"gte": "2025"}}}, "no operator"),
        ({"metadata": {"$or": [{"team": "a"}]}}, "no operator"),
        ({"exclude_metadata": {"team": []}}, "a value or a list"),
        ({"updated_since": "2025"}, "has no filter 'updated_since'"),
        ({"exclude_path": "a/**"}, "the start of a path"),
        ({"updated_after": "last week"}, "takes a date"),
        ({"updated_before": "03/04/2025"}, "takes a date"),
        ({"updated_after": "2026", "updated_before": "2025"}, "must be later"),
    ]:
        assert cause in await server.refusal("hybrid_search", query="note", **where)
