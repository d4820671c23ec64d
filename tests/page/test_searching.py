import time

from playwright.async_api import expect

from hybridrag.index.layout import TO_RESTORE
from hybridrag.records import Document
from hybridrag.state.receipts import Receipt, Success


def titles(page):
    return page.locator(".cards > li > h2")


async def test_a_search_by_keyboard_shows_rendered_passages_and_opens_their_section(page, library):
    server = await library()
    await page.goto(f"{server.url}/#token=secret")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    await page.keyboard.type("the glossy printer")
    await page.keyboard.press("Enter")

    printing = page.locator(".passage", has=page.get_by_role("link", name="Printing", exact=False))
    await expect(printing.locator("mark")).to_have_text(["Printers", "Glossy", "glossy"])
    await expect(printing.get_by_role("heading")).to_have_text(["Printing ↗"])
    await expect(printing.get_by_role("cell")).to_have_text(["Glossy", "40p"])
    await expect(printing.locator("pre")).to_have_text("print --glossy poster.pdf")
    links = [await link.get_attribute("href") for link in await printing.locator("a[target]").all()]
    assert links == [f"https://docs.example.com/guide/{end}" for end in ("manual#printing", "plan.html")]
    assert page.url == f"{server.url}/?q=the+glossy+printer"

    await printing.get_by_role("link").first.focus()
    await page.keyboard.press("Enter")
    await expect(page.locator("article h2")).to_have_text(["Printing", "Lockers"])
    await expect(page.locator("article")).not_to_contain_text("Welcome")
    await page.get_by_role("link", name="From the beginning").click()
    await expect(page.locator("article")).to_contain_text("Welcome")

    await page.go_back()
    await page.go_back()
    await expect(titles(page).first).to_have_text("Manual")
    await page.keyboard.press("/")
    await expect(page.get_by_role("searchbox")).to_be_focused()
    await page.get_by_role("checkbox", name="notes").press("Space")
    await expect(titles(page)).to_have_text(["Fees"])
    await expect(page.get_by_role("checkbox", name="notes")).to_be_focused()

    await page.locator(".cards h2 a").click()
    await expect(page.locator("article")).to_be_visible()
    await page.keyboard.press("/")
    await expect(page.get_by_role("searchbox")).to_be_focused()


async def test_it_says_when_a_search_is_slow_empty_by_keyword_only_or_fails(page, library, models):
    server = await library()
    await page.goto(f"{server.url}/?q=library&source=gone#token=secret")
    await expect(page.get_by_role("heading", name="Nothing found")).to_be_visible()

    index = server.client.index()
    mark = {"index": f"{index.name}.1", "name": f"{index.name}.{TO_RESTORE}"}
    await index.opensearch.indices.put_alias(**mark)
    await page.reload()
    await expect(page.locator(".notice")).to_contain_text("being restored")
    await index.opensearch.indices.delete_alias(**mark)

    models.embedder_status = 404
    await page.get_by_role("link", name="Search all sources").click()
    await expect(titles(page)).to_have_text(["Hours"])
    await expect(page.locator(".notice")).to_contain_text("Keywords only.")

    held = []
    await page.clock.install()
    await page.route("**/mcp", lambda route: held.append(route))
    async with page.expect_request("**/mcp"):
        await page.get_by_role("searchbox").press("Enter")
    await page.clock.fast_forward(5000)
    await expect(page.get_by_text("taking longer than usual")).to_be_visible()
    await held[0].abort()
    await expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    await page.unroute("**/mcp")
    await page.get_by_role("button", name="Try again").click()
    await expect(titles(page)).to_have_text(["Hours"])


async def test_browsing_lists_the_documents_and_how_fresh_each_source_is(page, library):
    server = await library(indexes=[{"name": "documents"}, {"name": "drafts"}])
    await server.client.collection().write([Document(id=f"note-{n}", body="A note.") for n in range(50)])
    success = Success(time=time.time() - 7300, fingerprint="")
    site = Receipt(index="documents", source="site", fingerprint="", started=0, success=success)
    await site.model_copy(update={"error": "The host is down."}).save(server.client.state)
    await page.goto(f"{server.url}/#token=secret")
    await page.get_by_role("link", name="Browse").click()

    card = page.locator(".sources > li", has_text="site")
    await expect(card).to_contain_text("2 documentsSynced 2 hours agoMay be out of dateThe host is down.")
    await expect(page.locator(".listing > li")).to_have_count(50)
    await page.get_by_role("button", name="Show more").click()
    await expect(page.locator(".listing > li")).to_have_count(53)
    await card.get_by_role("link").click()
    await expect(page.locator(".listing > li > a")).to_have_text(["Hours", "Manual"])
    await page.get_by_role("combobox").select_option("drafts")
    await expect(page.get_by_role("heading", name="No documents")).to_be_visible()
    await expect(page.locator(".sources > li")).to_have_count(0)


async def test_a_long_document_is_read_in_parts_that_end_at_headings(page, library):
    server = await library()
    code = "more code\n" * 900
    body = "".join(f"# Part {n}\n\n```\n{code}```\n\n" for n in range(6))
    await server.client.collection().write([Document(id="long", body=body)])
    await page.goto(f"{server.url}/?view=read&id=long#token=secret")
    await expect(page.locator("article h1")).to_have_text([f"Part {n}" for n in range(4)])
    await page.get_by_role("link", name="Read on").click()
    await expect(page.locator("article h1")).to_have_text(["Part 4", "Part 5"])
    await expect(page.locator("article pre")).to_have_count(2)


async def test_no_view_is_wider_than_a_phone_and_the_colours_follow_the_system(page, library):
    server = await library(insights={})
    wide = f"Glossy {'w' * 200}\n\n{'| wide ' * 30}|\n{'|---' * 30}|\n\n```\n{'x' * 200}\n```"
    await server.client.collection().write([Document(id="i" * 200, title="t" * 200, body=wide)])
    await page.set_viewport_size({"width": 320, "height": 640})
    for address in ("q=glossy", f"view=read&id={'i' * 200}", "view=browse", "view=connect", "view=insights"):
        await page.goto(f"{server.url}/?{address}#token=secret")
        await expect(page.locator(".card, .cards, .empty").first).to_be_visible()
        assert await page.evaluate("document.documentElement.scrollWidth") == 320, address
    await expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 246)")
    await page.emulate_media(color_scheme="dark")
    await expect(page.locator("body")).to_have_css("background-color", "rgb(18, 22, 21)")


async def test_a_misspelt_word_is_named_and_its_correction_marked(page, library):
    server = await library()
    await page.goto(f"{server.url}/?q=glosy#token=secret")
    await expect(page.get_by_text("Nothing matches glosy, so the search was for Glossy.")).to_be_visible()
    await expect(page.locator(".passage mark").first).to_have_text("Glossy")


async def test_a_hit_shows_its_date_its_mark_its_metadata_and_its_copies(page, library):
    server = await library()
    text = {"title": "Wifi", "body": "The wifi password changes monthly.", "source": "site"}
    owned = {"metadata": {"owner": "<b>Desk</b>"}, "shown": ["owner"]}
    await server.client.collection().write(
        [
            Document(id="wifi.md", updated="2026-01-10", **text, **owned),
            Document(id="archive/wifi.md", updated="2019-03-01", outdated=True, **text),
        ]
    )
    await page.goto(f"{server.url}/?q=wifi+password#token=secret")
    hit = page.locator(".cards > li").first
    await expect(hit.locator(".origin")).to_contain_text("wifi.mdUpdated 2026-01-10owner: <b>Desk</b>")
    await hit.get_by_text("1 other copy or version").click()
    await hit.get_by_role("link", name="archive/wifi.md").click()
    await expect(page.locator(".title + .origin")).to_have_text(
        "siteOutdatedarchive/wifi.mdUpdated 2019-03-01"
    )
