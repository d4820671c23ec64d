from playwright.async_api import expect

from testkit.double.scripted import HANG, reply, until

QUESTION = "When does the library open?"


async def ask(page, question=QUESTION):
    await page.get_by_role("searchbox").fill(question)
    await page.get_by_role("button", name="Ask").click()


async def test_the_attempts_show_as_they_happen_and_the_quote_in_its_passage(page, library, models):
    server = await library()
    models.script = ["no JSON", HANG]
    await page.goto(f"{server.url}/#token=secret")
    await page.get_by_role("link", name="Ask").click()
    await ask(page)
    steps = ["Searching", "Asking the model", "Asking the model again"]
    await expect(page.locator(".steps li")).to_contain_text(steps)
    models.release.set()

    await expect(page.locator(".answer")).to_contain_text("Checked. The quotes below support this answer.")
    await expect(page.locator(".answer .prose")).to_have_text("It opens at nine.")
    await expect(page.locator(".numbered mark")).to_have_text(["The library opens at nine"])
    await expect(page.locator(".answer details li")).to_contain_text(
        ["could not be used", "passed the check"]
    )

    await page.get_by_role("link", name="Hours").click()
    await expect(page.get_by_role("heading", name="Hours", level=1)).to_be_visible()
    await page.go_back()
    await expect(page.locator(".answer")).to_be_visible()
    assert len(models.requests) == 2


async def test_an_unchecked_answer_is_marked_and_a_question_can_be_stopped(page, library, models):
    server = await library()
    models.script = [reply("It opens at ten.")]
    await page.goto(f"{server.url}/?view=ask#token=secret")
    await ask(page)
    await expect(page.locator(".answer .notice")).to_contain_text("Not checked. These are only quotations")

    models.script = [HANG]
    await ask(page)
    await until(lambda: models.waiting)
    await page.get_by_role("button", name="Stop").click()
    await until(lambda: not server.app.calls.running.total())
    await expect(page.get_by_role("heading", name="What would you like to know?")).to_be_visible()


async def test_insights_chart_the_use_and_name_the_pages_to_write(page, library):
    server = await library(insights={"keep": "7d"}, llm=None)
    await page.goto(f"{server.url}/?view=insights#token=secret")
    await expect(page.get_by_text("stay here for 7 days")).to_be_visible()
    await expect(page.locator("nav a")).to_have_text(["Search", "Browse", "Insights", "Connect"])
    for arguments in ({"query": "library"}, {"query": "Library"}, {"query": "<b>visas</b>", "path": "hr/"}):
        await server.call("hybrid_search", **arguments)
    await server.recorded()

    await page.reload()
    await expect(page.locator(".figures dd")).to_have_text(["3", "0", "33%"])
    await expect(page.locator(".chart li")).to_have_count(8)
    await expect(page.get_by_role("region", name="Commonest").get_by_role("link")).to_have_count(2)
    await page.get_by_role("region", name="Pages to write").get_by_role("link").click()
    await expect(page.get_by_role("searchbox")).to_have_value("<b>visas</b>")
