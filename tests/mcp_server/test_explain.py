import pytest

from hybridrag.records import Document
from hybridrag.state.receipts import UNMENTIONED, Receipt, SkippedItem, why_absent

SKIPPED = [
    SkippedItem(path="pay/scan.pdf", reason="has no text"),
    SkippedItem(path="lib", reason="is a submodule."),
]
SYNCED = Receipt(index="documents", source="site", fingerprint="", started=0, finished=1, skipped=SKIPPED)


@pytest.mark.parametrize(
    ("id", "receipt", "said"),
    [
        ("pay/scan.pdf", SYNCED, 'The source "site" left it out. pay/scan.pdf: has no text.'),
        ("lib/a.md", SYNCED, 'The source "site" left it out. lib: is a submodule.'),
        ("library.md", SYNCED, UNMENTIONED),
        (
            "new.md",
            SYNCED.model_copy(update={"finished": None}),
            'The source "site" has not finished its sync.',
        ),
        ("new.md", SYNCED.model_copy(update={"error": "No."}), 'The source "site" may be out of date. No.'),
    ],
)
def test_what_a_sync_knows_of_an_absent_document(id, receipt, said):
    assert why_absent(id, [receipt], {"site": SKIPPED})[0] == said


async def test_a_limited_token_learns_nothing_of_what_it_may_not_read(serve):
    team = {"name": "team", "sources": ["notes"], "indexes": ["documents"]}
    server = await serve(mcp={"access": [team]}, indexes=[{"name": "documents"}, {"name": "drafts"}])
    await SYNCED.save(server.client.state)
    await server.client.collection("drafts").write([Document(id="plan", source="notes", body="A plan.")])

    async def refusal(id, token):
        return await server.refusal("explain_ranking", token=token, query="library", id=id)

    assert "has no text" in await refusal("pay/scan.pdf", "secret")
    assert 'The index "drafts" has one' in await refusal("plan", "secret")
    for id in ("pay/scan.pdf", "plan", "hours.md"):
        assert await refusal(id, "team-token") == f"No document has the id {id!r}. {UNMENTIONED}"
    found = await server.call("explain_ranking", token="team-token", query="library opens", id="fees.md")
    assert found["keywords"]["best_score"] is None and found["meaning"]["rank"] == found["fused"]["rank"] == 1


async def test_a_part_of_an_id_or_an_address_leads_to_the_id(server):
    for id in ("Hours", "https://library.example.com/hours/"):
        said = await server.refusal("explain_ranking", query="library", id=id)
        assert said.endswith("These ids are like it: hours.md.")
    assert "like it" not in await server.refusal("explain_ranking", query="library", id="h*.m?")


async def test_without_the_embedder_the_keywords_are_still_explained(server, models):
    models.embedder_status = 404
    found = await server.call("explain_ranking", query="library", id="hours.md")
    assert found["keywords"]["rank"] == 1 and not found["meaning"] and "keyword only" in found["warning"]
