import pytest

from hybridrag.records import Document
from testkit.double.scripted import reply

GUIDE = (
    "# Guide\n\nWelcome.\n\n## Linux\n\n### Install\n\nUse the package 😀.\n\n### Remove\n\nPurge it.\n\n"
    "## Windows\n\n### Install\n\nRun the wizard.\n"
)


@pytest.fixture
async def read(server):
    await server.client.collection().write(
        [Document(id="g", title="Guide", body=GUIDE, url="https://d.example/g")]
    )
    return lambda **arguments: server.call("get_document", id="g", **arguments)


async def test_a_passage_leads_to_its_text_by_offset_and_by_heading(server, read):
    [hit] = (await server.call("hybrid_search", query="purge", path="g", max_characters=30))["hits"]
    [passage] = hit["passages"]
    assert passage == {
        "text": "### Remove\n\nPurge it.",
        "heading": "Guide > Linux > Remove",
        "offset": GUIDE.index("### Remove"),
        "url": "https://d.example/g#remove",
    }
    page = await read(offset=passage["offset"], length=10)
    assert (page["body"], page["next_offset"]) == ("### Remove", passage["offset"] + 10)
    for name in (passage["heading"], "remove", "Linux > Remove", "#remove", "### Remove"):
        page = await read(section=name)
        assert (page["body"], page["next_offset"]) == ("### Remove\n\nPurge it.\n\n", None)


async def test_a_section_has_its_subsections_and_comes_in_pages(read):
    first = await read(section="Linux", length=40)
    rest = await read(section="Linux", offset=first["next_offset"])
    assert first["body"] + rest["body"] == GUIDE[GUIDE.index("## Linux") : GUIDE.index("## Windows")]


async def test_a_section_that_is_missing_or_ambiguous_is_refused(server, read):
    assert "no section 'macOS'" in await server.refusal("get_document", id="g", section="macOS")
    assert "(#install-1)" in await server.refusal("get_document", id="g", section="Install")
    assert "wizard" in (await read(section="#install-1"))["body"]
    assert "package" in (await read(section="#install"))["body"]


async def test_a_page_is_named_as_the_link_to_it_ends(server, read):
    body = "First.\f# Page 1\n\nThe valve.\fThird.\f"
    await server.client.collection().write([Document(id="p", body=body, url="https://d.example/p.pdf")])
    [hit] = (await server.call("hybrid_search", query="valve", path="p"))["hits"]
    fragment = hit["passages"][0]["url"].removeprefix("https://d.example/p.pdf")
    assert (await server.call("get_document", id="p", section=fragment))["body"] == "# Page 1\n\nThe valve.\f"
    assert (await server.call("get_document", id="p", section="page=3"))["body"] == "Third.\f"
    assert "Its last is 3" in await server.refusal("get_document", id="p", section="#page=4")
    assert "not divided" in await server.refusal("get_document", id="g", section="#page=1")


async def test_the_outline_lists_the_headings_in_place_of_the_text(read):
    page = await read(outline=True)
    assert page["body"] == "" and len(page["outline"]) == 6
    assert page["outline"][-1] == {
        "heading": "Guide > Windows > Install",
        "offset": GUIDE.rindex("### Install"),
        "characters": len("### Install\n\nRun the wizard.\n"),
        "url": "https://d.example/g#install-1",
    }


async def test_an_answer_can_be_kept_to_one_path_and_cites_its_section(server, read, models):
    models.script = [reply("Purge it.")]
    answer = await server.call("rag_query", question="How do I remove it on Linux?", path="g")
    assert "library" not in models.prompts[0]
    assert [passage["url"] for passage in answer["citations"][0]["passages"]] == [
        "https://d.example/g#remove"
    ]


async def test_documents_are_listed_in_pages(server):
    await server.client.collection().write(
        Document(id=f"{n:02}", source="wiki", path=f"{'ab'[n % 2]}/{n}.md", body="x") for n in range(11)
    )
    pages = [await server.call("list_documents", limit=5)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await server.call("list_documents", limit=5, cursor=cursor))
    listed = [document["id"] for page in pages for document in page["documents"]]
    assert listed == ["fees.md", "hours.md", *(f"{n:02}" for n in range(11))]
    assert [page["total"] for page in pages] == [13] * 3
    assert (await server.call("list_documents", path="b/", source="wiki"))["total"] == 5
    assert "did not come from a list" in await server.refusal("list_documents", cursor="é2")


async def test_an_empty_list_names_what_no_document_has(server):
    for where, named in [
        ({"source": "note"}, "source 'note'"),
        ({"metadata": {"teem": "x"}}, "key 'teem'"),
        ({"path": "nowhere/"}, "'nowhere/'"),
    ]:
        assert named in (await server.call("list_documents", **where))["warning"]
    known = await server.call("list_documents", source="notes", path="hours.md")
    assert (known["total"], known["warning"]) == (0, None)
