import pytest
from pydantic import ValidationError

from hybridrag.errors import InvalidInput
from hybridrag.readers.model import File, Parsed
from hybridrag.spec import Source
from hybridrag.sync.recipe import Recipe
from hybridrag.sync.standing import Standing
from testkit.servers.web import serve
from testkit.syncing import documents, job


@pytest.mark.parametrize(
    ("path", "link"),
    [
        ("guide/set up.v2.md", "guide/set%20up.v2.html guide/set%20up.v2/"),
        ("guide/index.md.gz", "guide/index.html guide/"),
        ("README.md", "README.html "),
    ],
)
def test_a_template_gives_the_address_on_a_published_site(path, link):
    recipe = Recipe("docs", "cli", link="{stem}.html {route}")
    assert recipe.document(Parsed(path, "T", "B"), File(path, None), None, Standing()).url == link


@pytest.mark.parametrize("link", ["https://a/{slug}", "https://a/{path", "https://a/{path.__class__}", "{}"])
def test_an_unknown_placeholder_is_refused(link):
    with pytest.raises(InvalidInput, match=r"placeholders are \{path\}, \{stem\}"):
        Recipe("docs", "cli", link=link)
    with pytest.raises(ValidationError, match="placeholders are"):
        Source(name="docs", configMap={"name": "docs"}, link=link)


async def test_a_link_keeps_only_the_named_query_parameters_and_the_ids_stay(stack):
    with serve(lambda *_: (200, {"Content-Type": "text/html"}, b"<h1>Rota</h1>Nights")) as url:
        urls = [{"url": f"{url}/view?key=hunter2&pageId={n}%2F1"} for n in (7, 8)]
        await job(stack, urls=urls)
        before = await documents(stack)
        await job(stack, urls=urls, keepQuery=["pageId"])
    after = await documents(stack)
    assert after.keys() == before.keys() and "hunter2" not in str(after)
    assert {document.url for document in after.values()} == {f"{url}/view?pageId={n}%2F1" for n in (7, 8)}
