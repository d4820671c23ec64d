import gzip
import time
import zlib

import pytest

from hybridrag.sources.website.reading import says_noindex
from hybridrag.sources.website.site import Site
from hybridrag.sources.website.visits import TRUSTED_SECONDS
from hybridrag.state.ledger import SourceRecords
from testkit.samples import pdf
from testkit.servers.web import DocsSite, serve
from testkit.syncing import bodies, documents, job

HTML = {"Content-Type": "text/html"}
LOGIN = 200, HTML, b"<title>Acme</title><form><input name=user><input type=password></form>"

SINGLE_SIGN_ON = 200, HTML, b"<title>Acme</title><h1>Sign in</h1><form method=POST><input type=email></form>"


def page(text, *links, head=""):
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return 200, HTML, f"<head><title>{text}</title>{head}</head><nav>{anchors}</nav><p>{text}".encode()


def moved(to, status=301):
    return status, {"Location": to}, b""


def sitemap(*urls, root="urlset", item="url"):
    items = "".join(f"<{item}><loc>\n {url} </loc></{item}>" for url in urls)
    return (
        200,
        {},
        f'\n<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{items}</{root}>'.encode(),
    )


class Web:
    """`pages` has a reply for each path, and `otherwise` gives the rest. It sends ETags."""

    def __init__(self):
        self.pages, self.requests, self.downloads = {}, [], []
        self.otherwise = lambda path: (404, {}, b"")

    def respond(self, request, _):
        self.requests.append((request.path, request.headers, time.monotonic()))
        status, headers, body = self.pages.get(request.path) or self.otherwise(request.path)
        if status != 200:
            return status, headers, body
        if request.headers["If-None-Match"] == (tag := f'"{zlib.crc32(body)}"'):
            return 304, {}, b""
        self.downloads.append(request.path)
        return status, headers | {"ETag": tag}, body

    @property
    def asked(self):
        return [path for path, _, _ in self.requests]


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr("hybridrag.sources.website.visitor.PAUSE", 0.001)


@pytest.fixture
def web():
    web = Web()
    with serve(web.respond) as web.url:
        yield web


@pytest.fixture
async def crawl(stack, web):
    async def crawl(path="/", website=None, **source):
        return await job(stack, website={"url": web.url + path} | (website or {}), **source)

    return crawl


@pytest.fixture
async def small(web, crawl):
    """A site with no sitemap that has been synced."""
    web.pages |= {"/": page("Home", "a", "b"), "/a": page("A", "c"), "/b": page("B"), "/c": page("C")}
    assert (await crawl()).documents == 4
    return {"index.html": "Home", "a": "A", "b": "B", "c": "C"}


@pytest.mark.parametrize("has_sitemap", [True, False])
async def test_the_index_follows_a_mkdocs_site(stack, tmp_path, has_sitemap):
    pages = {
        "index.md": "# Home\n\nWelcome.",
        "guide/edit.md": "# Edit\n\nBefore.",
        "drop.md": "# Drop\n\nGone.",
    }

    def publish():
        site.publish(pages)
        if not has_sitemap:
            (tmp_path / "site/sitemap.xml").unlink()

    with DocsSite(tmp_path).served() as site:
        publish()
        await job(stack, website={"url": site.url})
        first = await documents(stack)
        assert sorted(first) == ["drop/index.html", "guide/edit/index.html", "index.html"]
        edit = first["guide/edit/index.html"]
        assert (edit.url, edit.body) == (f"{site.url}/guide/edit/", "# Edit {#edit}\n\nBefore.")

        site.replies.clear()
        assert (await job(stack, website={"url": site.url})).written == 0
        assert {status for _, status in site.replies} == {304, 404}

        pages |= {"guide/edit.md": "# Edit\n\nAfter.", "new.md": "# New\n\nAdded."}
        del pages["drop.md"]
        publish()
        receipt = await job(stack, website={"url": site.url})

    assert (receipt.written, receipt.deleted, receipt.problem, receipt.skipped) == (2, 1, None, [])
    assert (await bodies(stack))["guide/edit/index.html"].endswith("After.")


async def test_a_page_that_the_index_lost_is_downloaded_again_and_no_other(stack, web, crawl, small):
    await stack.collection().delete([(await documents(stack))["a"].key])
    web.downloads.clear()
    await crawl()
    assert (web.downloads, await bodies(stack)) == (["/a"], small)


async def test_robots_name_an_index_of_sitemaps_and_what_to_leave_alone(stack, web, crawl):
    part = gzip.compress(sitemap(*(f"{web.url}/{path}" for path in ("docs/a", "docs/private", "blog/b")))[2])
    web.pages |= {
        "/robots.txt": (200, {}, f"User-agent: *\nDisallow: /*/private$\nSitemap: {web.url}/maps".encode()),
        "/maps": sitemap(f"{web.url}/1.xml.gz", root="sitemapindex", item="sitemap"),
        "/1.xml.gz": (200, {}, part),
        "/docs/a": page("A", "unlisted"),
    }
    receipt = await crawl("/docs/")
    assert await bodies(stack) == {"a": "A"}
    assert {"/docs/private", "/blog/b", "/docs/unlisted"}.isdisjoint(web.asked)
    assert "robots.txt" in {item.path: item.reason for item in receipt.skipped}["private"]

    for reply in ((200, {}, part[:-9]), (404, {}, b""), (500, {}, b"")):
        web.pages["/1.xml.gz"] = reply
        assert "1.xml.gz" in (await crawl("/docs/")).error
    assert await bodies(stack) == {"a": "A"}


async def test_llms_txt_is_used_when_the_sitemap_is_for_another_host(stack, web, crawl):
    web.pages |= {
        "/sitemap.xml": sitemap("https://docs.example.invalid/a"),
        "/llms.txt": (200, {}, b"# Acme\n\n- [A](a.md): first\n- [Elsewhere](https://example.invalid/b.md)"),
        "/a.md": (200, {"Content-Type": "text/plain"}, b"# A"),
    }
    await crawl()
    assert await bodies(stack) == {"a.md": "# A"}


async def test_the_addresses_of_one_page_give_one_document(stack, web, crawl):
    links = [
        "old",
        "new",
        "new#part",
        "new?utm_source=x",
        "print",
        "stub",
        "index.html",
        "self",
        "file.pdf",
        "a.png",
    ]
    web.pages |= {
        "/docs": moved("/docs/"),
        **dict.fromkeys(
            ["/docs/", "/docs/index.html"], page("Home", *links, "/blog/", "mailto:a@b", "http://[")
        ),
        "/docs/old": moved("new"),
        **dict.fromkeys(["/docs/new", "/docs/new?utm_source=x"], page("New")),
        "/docs/print": page("New, to print", head='<link rel="canonical" href="old">'),
        "/docs/stub": page("Redirecting", head='<meta http-equiv="Refresh" content="0; url=new">'),
        "/docs/self": page("Self", head='<link rel="canonical" href="https://docs.example.invalid/self">'),
        "/docs/file.pdf": (200, {"Content-Type": "application/pdf"}, pdf("File")),
    }
    receipt = await crawl("/docs")
    assert await bodies(stack) == {"index.html": "Home", "new": "New", "self": "Self", "file.pdf": "File\f"}
    assert [item.path for item in receipt.skipped] == ["print", "a.png"]
    assert {"/blog/", "/docs/a.png"}.isdisjoint(web.asked)


async def test_no_page_is_asked_of_another_host(stack, web, crawl, secret):
    other = Web()
    with serve(other.respond) as elsewhere:
        web.pages |= {
            "/sitemap.xml": sitemap(f"{elsewhere}/part.xml", root="sitemapindex", item="sitemap"),
            "/llms.txt": moved(f"{elsewhere}/llms.txt"),
            "/": page("Home", f"{elsewhere}/a", "away", f"{web.url}@{elsewhere[7:]}/b"),
            "/away": moved(f"{elsewhere}/c?code=hunter2", 302),
        }
        receipt = await crawl(website={"tokenSecret": secret("web", {"token": "hunter2\n"})})
    assert other.requests == []
    assert {headers["Authorization"] for _, headers, _ in web.requests} == {"Bearer hunter2"}
    assert "redirects to" in receipt.skipped[0].reason and "hunter2" not in str(receipt)


async def test_it_pauses_as_robots_and_a_busy_server_ask(web, crawl):
    web.pages |= {
        "/robots.txt": (200, {}, b"User-agent: hybridrag\nCrawl-delay: 0.1"),
        "/": page("Home", "a"),
    }
    replies = iter([(429, {"Retry-After": "1"}, b""), page("A")])
    web.otherwise = lambda path: next(replies) if path == "/a" else (404, {}, b"")
    assert (await crawl()).documents == 2
    *_, home, busy, again = (moment for _, _, moment in web.requests)
    assert busy - home >= 0.1 and again - busy >= 1
    assert {headers["User-Agent"] for _, headers, _ in web.requests} == {"hybridrag"}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (LOGIN, "is a login page"),
        (page("Sign in to Acme"), "is a login page"),
        (moved("https://id.example.invalid/authorize?state=1", 302), "If that is a login page"),
        ((401, {}, b""), "answered 401. Check its tokenSecret"),
        (page("Back soon"), 'shows "Back soon" in place of its 4 pages'),
        ((503, {}, b""), "answered 503"),
        ((404, {}, b""), "answered 404"),
        ((200, {}, b"User-agent: *\nDisallow: /"), "is disallowed by robots.txt"),
    ],
)
async def test_whatever_stands_in_place_of_the_site_is_named_and_replaces_nothing(
    stack, web, crawl, small, reply, message
):
    web.pages, web.otherwise = {}, lambda path: reply
    for _ in range(2):
        assert message in (await crawl()).error
    assert await bodies(stack) == small


@pytest.mark.parametrize(
    "reply",
    [
        *(LOGIN, SINGLE_SIGN_ON, moved("/login", 302), moved("https://id.example.invalid/", 302)),
        *((status, {}, b"") for status in (401, 403, 451)),
    ],
)
async def test_a_refused_page_loses_its_document_but_not_those_that_it_led_to(
    stack, web, crawl, small, reply
):
    before = web.pages["/a"]
    web.pages |= {"/a": reply, "/login": LOGIN}
    for _ in range(2):
        receipt = await crawl()
        assert ("a" in [item.path for item in receipt.skipped], receipt.problem) == (True, None)
        assert sorted(await bodies(stack)) == ["b", "c", "index.html"]

    web.pages["/a"] = before
    await crawl()
    assert await bodies(stack) == small


@pytest.mark.parametrize("reply", [(500, {}, b""), (408, {}, b""), moved("/a", 302)])
async def test_a_failure_of_a_page_that_may_pass_keeps_it_and_shows(stack, web, crawl, small, reply):
    web.pages["/a"] = reply
    assert (await crawl()).problem and await bodies(stack) == small


async def test_a_site_with_a_public_start_that_refuses_the_token_keeps_its_pages(
    stack, web, crawl, small, secret
):
    web.pages |= dict.fromkeys(["/a", "/b", "/c"], (401, {}, b""))
    receipt = await crawl(website={"tokenSecret": secret("web", {"token": "expired"})})
    assert "Check its tokenSecret" in receipt.problem and await bodies(stack) == small


@pytest.mark.parametrize(
    ("reply", "source"),
    [
        *(((status, {}, b""), {}) for status in (403, 404, 410)),
        (page("B", head='<meta name="robots" content="noindex">'), {}),
        (page("B"), {"exclude": ["b"]}),
        (page("B"), {"include": ["index.html", "a", "c"]}),
    ],
)
async def test_a_takedown_does_not_wait_for_a_whole_crawl(stack, web, crawl, small, reply, source):
    web.pages |= {"/a": (500, {}, b""), "/b": reply}
    assert "a answered 500" in (await crawl(**source)).problem
    assert sorted(await bodies(stack)) == ["a", "c", "index.html"]


async def test_a_page_is_excluded_while_its_site_is_down(stack, web, crawl, small):
    web.pages, web.otherwise = {}, lambda path: (500, {}, b"")
    assert (await crawl(exclude=["b"])).error
    assert sorted(await bodies(stack)) == ["a", "c", "index.html"]


@pytest.mark.parametrize(("status", "left"), [(403, 2), (404, 25)])
async def test_the_guard_holds_most_pages_if_they_are_missing_but_not_if_refused(web, crawl, status, left):
    names = [f"p{number}" for number in range(24)]
    web.pages |= {"/": page("Home", *names)} | {f"/{name}": page(name) for name in names}
    await crawl()
    web.pages |= {f"/{name}": (status, {}, b"") for name in names[1:]}
    assert (await crawl()).documents == left


async def test_a_site_that_is_gone_is_emptied_only_if_that_is_allowed(web, crawl, small):
    web.pages = {}
    assert (await crawl()).documents == 4
    emptied = await crawl(allowMassDelete=True)
    assert (emptied.documents, emptied.problem) == (0, None)


@pytest.mark.parametrize(
    ("rules", "noindex"),
    [
        ("NOINDEX", True),
        ("none", True),
        ("nofollow noindex", True),
        ("max-snippet: 20, noindex", True),
        ("unavailable_after: 25 Jun 2099 15:00:00 PST, noindex", True),
        ("googlebot: nofollow, HybridRAG: noindex", True),
        ("googlebot: nofollow, noindex", False),
        ("index, max-image-preview: none", False),
        ("noimageindex", False),
    ],
)
def test_what_counts_as_noindex(rules, noindex):
    assert says_noindex(rules) == noindex


async def test_pages_marked_noindex_go_and_still_lead_to_others(stack, web, crawl, small):
    web.pages |= {
        "/a": page("A", "c", head='<META NAME="Robots" CONTENT="noindex, follow">'),
        "/b": page("B", "d.pdf", head='<meta name="googlebot" content="noindex">'),
        "/d.pdf": (200, {"Content-Type": "application/pdf", "X-Robots-Tag": "none"}, pdf("D")),
    }
    for _ in range(2):
        receipt = await crawl()
        assert ([item.path for item in receipt.skipped], receipt.problem) == (["a", "d.pdf"], None)
        assert sorted(await bodies(stack)) == ["b", "c", "index.html"]

    del web.pages["/d.pdf"][1]["X-Robots-Tag"]
    await crawl()
    assert "d.pdf" in await bodies(stack)


async def test_a_site_that_is_all_noindex_loses_every_page(stack, web, crawl, small):
    for path, (status, headers, body) in web.pages.items():
        web.pages[path] = status, headers, body + b'<meta name="robots" content="noindex">'
    assert "noindex" in (await crawl()).problem and await bodies(stack) == {}


async def test_a_maintenance_page_marked_noindex_deletes_nothing(stack, web, crawl, small):
    web.pages, web.otherwise = {}, lambda path: page("Back soon", head='<meta name="robots" content="none">')
    assert "Back soon" in (await crawl()).error and await bodies(stack) == small


async def test_noindex_is_seen_in_a_304(stack, web, crawl, small):
    web.pages["/b"] = 304, {"X-Robots-Tag": "noindex"}, b""
    await crawl()
    assert sorted(await bodies(stack)) == ["a", "c", "index.html"]


@pytest.mark.parametrize("age", [None, TRUSTED_SECONDS], ids=["from the last release", "a day old"])
async def test_an_old_memo_does_not_hide_noindex_behind_a_304(stack, web, crawl, small, age):
    memos = SourceRecords(stack.state, "documents", "docs", "memo")
    memo = (await memos.read())[name := f"page {web.url}/b"]
    del memo["downloaded"], memo["has_noindex_header"], memo["pointers"]["noindex"]
    await memos.update({name: memo | ({"downloaded": time.time() - age} if age else {})})
    web.pages["/b"] = 200, HTML | {"X-Robots-Tag": "noindex"}, web.pages["/b"][2]
    await crawl()
    assert sorted(await bodies(stack)) == ["a", "c", "index.html"]


async def test_robots_on_another_origin_are_obeyed_and_get_no_credential(stack, web, crawl, small, secret):
    other, website = Web(), {"tokenSecret": secret("web", {"token": "hunter2"})}
    with serve(other.respond) as elsewhere:
        web.pages["/robots.txt"] = 302, {"Location": f"{elsewhere}/robots.txt", "Set-Cookie": "id=1"}, b""
        for unknown in (LOGIN, (403, {}, b""), (500, {}, b""), moved("/sign-in", 302), moved("/robots.txt")):
            other.pages["/robots.txt"] = unknown
            assert "robots.txt" in (await crawl(website=website)).error
        assert await bodies(stack) == small

        other.pages["/robots.txt"] = 200, {}, b"User-agent: *\nDisallow: /b"
        assert (await crawl(website=website)).problem is None
    assert sorted(await bodies(stack)) == ["a", "c", "index.html"]
    sent = {(path, headers["Authorization"], headers["Cookie"]) for path, headers, _ in other.requests}
    assert sent == {("/robots.txt", None, None)}


async def test_a_page_that_stands_in_for_a_part_of_the_site_replaces_nothing(stack, web, crawl, small):
    web.pages |= {path: page("Back soon", head=f"<!-- {path} -->") for path in ("/a", "/b")}
    for _ in range(2):
        assert 'a shows "Back soon" in place of its text, like 1 more' in (await crawl()).problem
        assert await bodies(stack) == small

    assert (await crawl(allowMassDelete=True)).problem is None
    assert await bodies(stack) == {"index.html": "Home", "a": "Back soon", "b": "Back soon"}


async def test_pages_that_have_become_redirects_are_no_stand_in(stack, web, crawl, small):
    stub = page("Redirecting", head='<meta http-equiv="refresh" content="0; url=c">')
    web.pages |= {"/a": stub, "/b": stub}
    assert (await crawl()).problem is None
    assert await bodies(stack) == {"index.html": "Home", "c": "C"}


async def test_a_sync_that_fails_keeps_the_list_of_what_was_skipped(web, crawl, small):
    del web.pages["/b"]
    assert [item.path for item in (await crawl()).skipped] == ["b"]
    failed = await crawl("/mistyped/")
    assert failed.error and ([item.path for item in failed.skipped], failed.skipped_count) == (["b"], 1)
    web.pages["/b"] = page("B")
    assert (await crawl()).skipped == []


async def test_a_crawl_that_an_outage_cuts_short_deletes_nothing_until_one_is_whole(stack, web, crawl, small):
    web.pages |= {"/": page("Home", "a", "d"), "/d": (500, {}, b"")}
    assert "d answered 500" in (await crawl()).problem
    assert await bodies(stack) == small

    web.pages["/d"] = page("D")
    assert (await crawl()).problem is None
    assert sorted(await bodies(stack)) == ["a", "c", "d", "index.html"]


async def test_an_endless_calendar_is_named_and_does_not_crowd_out_the_pages(stack, web, crawl, small):
    def day(path):
        if not path.startswith("/calendar/"):
            return 404, {}, b""
        number = int(path.rpartition("/")[2])
        return page(f"Day {number}", *(str(number + step) for step in range(1, 30)))

    web.pages |= {"/": page("Home", "calendar/1", "a"), "/c": page("C", "deep"), "/deep": page("Deep")}
    web.otherwise = day
    receipt = await crawl(website={"maxPages": 10})
    assert 'stopped at 10 pages. Most of its links are like "calendar/*"' in receipt.problem
    assert receipt.success and (await bodies(stack)).keys() > {*small, "deep"}

    assert (await crawl(website={"maxPages": 10}, exclude=["calendar/*"])).problem is None
    assert sorted(await bodies(stack)) == ["a", "c", "deep", "index.html"]


async def test_include_chooses_among_the_pages_but_the_others_still_lead_to_them(stack, crawl, small):
    await crawl(include=["c"])
    assert await bodies(stack) == {"c": "C"}


@pytest.mark.parametrize(
    ("site", "link", "path"),
    [
        ("https://a.test", "https://A.test:443", "index.html"),
        ("https://a.test/docs/index.html", "http://a.test/docs/caf%C3%A9/", "café/index.html"),
        ("https://a.test/v1.2", "/v1.2/a?page=2#top", "a?page=2"),
        ("https://a.test/docs", "/docs-old/a", None),
        ("https://a.test/docs", "/docs/%2e%2e/admin", None),
        ("https://a.test/", "https://a.test.example.invalid/", None),
        ("https://a.test/", "https://a.test:8443/", None),
    ],
)
def test_what_is_inside_a_site(site, link, path):
    assert Site(site).path_of(Site(site).resolve(site, link)) == path


def modified(reply, day):
    return reply[0], reply[1] | {"Last-Modified": f"Wed, {day} 09:00:00 GMT"}, reply[2]


async def test_a_page_has_its_own_date_or_its_sitemaps_or_its_servers(stack, web, crawl):
    dated = "".join(f"<url><loc>{web.url}/{name}</loc><lastmod>2022-02-02</lastmod></url>" for name in "ab")
    web.pages |= {
        "/sitemap.xml": (200, {}, f"<urlset>{dated}<url><loc>{web.url}/c</loc></url></urlset>".encode()),
        "/": page("Home"),
        "/a": page("A", head='<meta name="dcterms.modified" content="2021-01-01">'),
        **{f"/{name}": modified(page(name), "01 Mar 2023") for name in "bc"},
    }
    await crawl()
    web.pages["/c"] = modified(page("c"), "05 Apr 2023")
    await crawl()
    days = {id: document.updated for id, document in (await documents(stack)).items()}
    assert days == {"index.html": None, "a": "2021-01-01", "b": "2022-02-02", "c": "2023-03-01"}
    await job(stack, urls=[{"url": f"{web.url}/c"}], allowMassDelete=True)
    assert [document.updated for document in (await documents(stack)).values()] == ["2023-04-05"]


async def test_the_day_that_a_site_was_built_is_no_date(stack, web, crawl):
    web.pages["/"] = modified(page("Home", *map(str, range(10))), "01 Mar 2023")
    web.pages |= {f"/{number}": modified(page(number), "01 Mar 2023") for number in range(10)}
    await crawl()
    assert [document.updated for document in (await documents(stack)).values()] == [None] * 11


async def test_each_version_of_a_site_is_read_although_it_names_another_as_canonical(stack, web, crawl):
    canonical = f'<link rel="canonical" href="{web.url}/latest/cache">'
    stub = b'<title>Redirecting</title><noscript><meta http-equiv=refresh content="1; url=/2.0/cache">'
    web.pages |= {
        "/": page("Home", "1.0/cache", "2.0/cache"),
        "/1.0/cache": page("Cache of 5", head=canonical),
        "/2.0/cache": page("Cache of 9", head=canonical),
        "/latest/cache": (200, HTML, stub + b"</noscript><p>Redirecting to 2.0"),
    }
    await crawl()
    marks = {id: document.outdated for id, document in (await documents(stack)).items()}
    assert marks == {"index.html": False, "1.0/cache": True, "2.0/cache": False}
