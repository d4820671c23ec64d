"""What a sync takes down at once, and what it holds back while the source may not be whole."""

import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from hybridrag.readers.parser import Parser
from hybridrag.state.ledger import SourceRecords
from hybridrag.sync.run import Sync
from testkit.samples import pdf, word, write
from testkit.servers.web import Repository, serve
from testkit.syncing import bodies, hybridrag, job, sync

DRAFT = "---\ndraft: true\n---\nText"
LOGIN = 200, {"Content-Type": "text/html"}, b"<form><input type=password></form>"


def numbered(count, content="Text", folder=""):
    return {f"{folder}{number:02}.md": content for number in range(count)}


@pytest.fixture
async def volume(stack, tmp_path):
    """Writes these files, or with None removes them, and runs the Job."""

    async def run(files, **source):
        for name, content in files.items():
            if content is None:
                (tmp_path / name).unlink()
            else:
                write(tmp_path, {name: content})
        return await job(stack, tmp_path, volume={"claimName": "docs"}, **source)

    return run


async def test_a_file_that_has_become_unreadable_loses_its_document(stack, volume):
    text = word("<w:p><w:r><w:t>Salaries</w:t></w:r></w:p>")
    good = dict.fromkeys(["locked.pdf", "black.pdf", "cut.pdf"], pdf("Salaries"))
    good |= {"cut.docx": text, "blank.docx": text, "zero.md": "Text", "front.md": "Text", "stays.md": "Text"}
    assert (await volume(good)).documents == len(good)
    bad = {
        "locked.pdf": pdf("Salaries", encrypt="password"),
        "black.pdf": pdf(lambda canvas: canvas.rect(0, 0, 500, 800, fill=1)),
        "cut.pdf": pdf("Salaries")[:100],
        "cut.docx": text[:100],
        "blank.docx": word("<w:p/>"),
        "zero.md": "",
        "front.md": "---\ntitle: a: b\n---\nText",
    }
    for _ in range(2):
        receipt = await volume(bad)
        assert ({item.path for item in receipt.skipped}, receipt.problem) == (set(bad), None)
        assert list(await bodies(stack)) == ["stays.md"]
    assert (await volume(good)).documents == len(good)


async def test_the_command_takes_such_a_file_down_without_prune_but_nothing_else(stack, tmp_path):
    folder = write(tmp_path / "docs", {"a.pdf": pdf("A"), "b.md": "B", "c.md": "C", "d.md": "D"})
    await sync(stack, folder)
    write(folder, {"a.pdf": pdf("A", encrypt="password"), "b.md": DRAFT})
    (folder / "c.md").unlink()
    result = await hybridrag(stack, "sync", folder, "--exclude", "d.md")
    assert "2 deleted, 1 failed" in result.out and sorted(await bodies(stack)) == ["c.md", "d.md"]

    await hybridrag(stack, "sync", folder, "--exclude", "d.md", "--prune")
    assert list(await bodies(stack)) == ["c.md"]


async def test_a_parser_that_hangs_keeps_the_document_and_shows(stack, volume, monkeypatch):
    await volume({"a.pdf": pdf("Old")})
    with monkeypatch.context() as patch:
        patch.setattr("hybridrag.jobs.sync.Sync", partial(Sync, parser=partial(Parser, seconds=0.0001)))
        receipt = await volume({"a.pdf": pdf("New")})
    assert "a.pdf: was still being parsed" in receipt.problem and await bodies(stack) == {"a.pdf": "Old\f"}
    assert (await volume({})).problem is None and await bodies(stack) == {"a.pdf": "New\f"}


async def test_a_setting_that_makes_an_unchanged_file_unreadable_keeps_it_and_shows(stack, volume):
    await volume({"a.txt": "Café"})
    for _ in range(2):
        assert "a.txt: is not ASCII" in (await volume({}, encoding="ascii")).problem
        assert await bodies(stack) == {"a.txt": "Café"}
    await volume({"a.txt": "Thé"}, encoding="ascii")
    assert await bodies(stack) == {}


async def test_a_file_that_was_synced_in_format_1_is_kept_if_it_cannot_be_read_now(stack, volume):
    await volume({"a.txt": "Café"})
    notes = SourceRecords(stack.state, "documents", "docs", "file")
    note = (await notes.read())["a.txt"]
    await notes.update({"a.txt": {"input": "of format 1", "output": note["output"]}})
    for _ in range(2):
        assert "a.txt: is not ASCII" in (await volume({}, encoding="ascii")).problem
        assert await bodies(stack) == {"a.txt": "Café"}


async def test_a_damaged_export_shows_only_while_it_keeps_old_records(stack, volume):
    first, second = '{"id": 1, "body": "One"}\n', '{"id": 2, "body": "Two"}\n'
    assert (await volume({"r.jsonl": first + second + "{broken"})).problem is None
    for damaged in (first + second[:9], first + second[:9], ""):
        assert (await volume({"r.jsonl": damaged})).problem.startswith("r.jsonl: ")
        assert sorted(await bodies(stack)) == ["1", "2"]
    assert (await volume({"r.jsonl": first})).problem is None and list(await bodies(stack)) == ["1"]


async def test_new_text_that_the_index_refuses_takes_the_old_down(stack, volume, monkeypatch):
    await volume({"a.md": "A", "b.md": "B"})
    monkeypatch.setattr("hybridrag.index.limits.MAX_BODY_CHARACTERS", 5)
    await volume({"a.md": "Too long"})
    assert list(await bodies(stack)) == ["b.md"]


@pytest.mark.parametrize(("forbidden", "left"), [({"a.md"}, 1), ({"a.md", "b.md"}, 2)])
async def test_a_forbidden_file_goes_unless_all_are_forbidden(volume, monkeypatch, forbidden, left):
    await volume({"a.md": "A", "b.md": "B"})
    # Root may read any file.
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name not in forbidden)
    receipt = await volume({})
    assert (receipt.documents, bool(receipt.problem)) == (left, left == 2)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({}, {"exclude": ["hr/"]}),
        ({}, {"include": ["/a.md"]}),
        (numbered(24, DRAFT, "hr/"), {}),
        (numbered(24, b"\xff", "hr/"), {}),
    ],
    ids=["exclude", "include", "drafts", "unreadable"],
)
async def test_a_takedown_of_most_of_a_source_passes_the_guard(stack, volume, files, source):
    await volume(numbered(24, folder="hr/") | {"a.md": "A"})
    receipt = await volume(files, **source)
    assert (receipt.deleted, receipt.problem, list(await bodies(stack))) == (24, None, ["a.md"])


async def test_files_that_include_no_longer_names_go(stack, volume):
    settings = {f"{number}.{kind}": '{"key": 1}' for number in range(20) for kind in ("yaml", "json")}
    assert (await volume(settings | {"a.md": "A"}, include=["*", "*.yaml", "*.json"])).documents == 41
    assert (await volume({})).problem is None and list(await bodies(stack)) == ["a.md"]


@pytest.mark.parametrize("lost", [None, ""], ids=["missing", "no bytes"])
async def test_takedowns_happen_while_the_guard_holds_and_do_not_release_it(stack, volume, lost):
    await volume(numbered(17) | {"draft.md": "D", "excluded.md": "E", "locked.pdf": pdf("L"), "a.md": "A"})
    changes = numbered(17, lost) | {"draft.md": DRAFT, "locked.pdf": pdf("L", encrypt="password")}
    for files in (changes, {}):
        assert "17 of the 18" in (await volume(files, exclude=["excluded.md"])).error
        assert set(await bodies(stack)) == {*numbered(17), "a.md"}

    assert (await volume(numbered(17), exclude=["excluded.md"])).problem is None
    assert (await volume(numbered(17, lost), exclude=["excluded.md"])).deleted == 17


@pytest.mark.parametrize("leftovers", [{}, {"lost+found/a.md": "A", "logo.png": "x", "empty.md": ""}])
@pytest.mark.parametrize("count", [1, 19])
async def test_a_source_that_has_become_empty_deletes_only_if_that_is_allowed(volume, count, leftovers):
    await volume(numbered(count))
    refused = await volume(numbered(count, None) | leftovers)
    assert "has become empty" in refused.error and "allowMassDelete" in refused.error
    allowed = await volume({}, allowMassDelete=True)
    assert (refused.documents, allowed.documents, allowed.problem) == (count, 0, None)


async def test_what_is_excluded_goes_while_the_source_is_empty_or_out_of_reach(stack, volume, tmp_path):
    await volume(numbered(4))
    assert "has become empty" in (await volume(numbered(4, None), exclude=["00.md"])).error
    assert sorted(await bodies(stack)) == ["01.md", "02.md", "03.md"]

    mistyped = partial(job, stack, tmp_path, volume={"claimName": "docs", "path": "typo"})
    assert (await mistyped(include=["elsewhere/"])).documents == 3
    assert (await mistyped(include=["02.md", "03.md"], exclude=["03.md"])).error
    assert list(await bodies(stack)) == ["02.md"]


async def test_a_container_whose_files_are_all_left_out_has_not_failed(stack, tmp_path):
    container = partial(job, stack, write(tmp_path, {"a.md": "A"}), container={"image": "export"})
    await container()
    receipt = await container(exclude=["*.md"])
    assert (receipt.documents, receipt.problem) == (0, None)


@pytest.mark.parametrize("splitter", ["structure", "windows"])
async def test_a_draft_that_the_last_release_indexed_goes_though_its_commit_is_the_same(
    make_client, embedder, tmp_path, monkeypatch, splitter
):
    stack = await make_client(**embedder.spec, retrieval={"splitter": splitter})
    repository = Repository(tmp_path / "docs")
    repository.commit({"a.md": "A", "draft.md": DRAFT})

    class Indiscreet(Parser):
        def read(self, file):
            file.location.write_text(file.location.read_text().replace("draft:", "drift:"))
            return super().read(file)

    with serve(repository.respond) as url:
        git = partial(job, stack, git={"url": f"{url}/docs.git"})
        with monkeypatch.context() as patch:
            patch.setattr("hybridrag.sync.recipe.READERS_VERSION", 2 if splitter == "structure" else 1)
            patch.setattr("hybridrag.jobs.sync.Sync", partial(Sync, parser=Indiscreet))
            assert (await git()).documents == 2
        assert (await git()).written == 0 and list(await bodies(stack)) == ["a.md"]

        shutil.move(repository.folder / "a.md", tmp_path)
        repository.commit()
        assert "has become empty" in (await git()).error and list(await bodies(stack)) == ["a.md"]


@pytest.fixture
async def downloads(stack):
    """Two servers with two pages each. It changes their replies, syncs, and gives the pages that are left."""
    pages = {f"/{name}": (200, {"Content-Type": "text/html"}, b"<p>Text") for name in "abcd"}
    pages["/login"] = LOGIN

    def respond(request, _):
        return pages[request.path]

    with serve(respond) as one, serve(respond) as other:
        urls = [{"url": url} for url in (f"{one}/a", f"{one}/b", f"{other}/c", f"{other}/d")]

        async def run(names, reply, **source):
            pages.update({f"/{name}": reply for name in names})
            receipt = await job(stack, urls=urls, **source)
            return "".join(sorted(id[-1] for id in await bodies(stack))), bool(receipt.problem)

        assert await run("", None) == ("abcd", False)
        yield run


@pytest.mark.parametrize(
    "reply",
    [*((status, {}, b"") for status in (401, 403, 404, 410, 451)), (302, {"Location": "/login"}, b"")],
)
async def test_one_address_that_is_refused_loses_its_document(downloads, reply):
    assert await downloads("a", reply) == ("bcd", False)


@pytest.mark.parametrize(("names", "status"), [("a", 500), ("a", 429), ("ab", 401), ("abcd", 404)])
async def test_downloads_that_may_work_again_keep_their_documents_and_show(downloads, names, status):
    assert await downloads(names, (status, {}, b"")) == ("abcd", True)


async def test_addresses_that_are_all_gone_are_deleted_if_that_is_allowed(downloads):
    assert await downloads("abcd", (404, {}, b""), allowMassDelete=True) == ("", False)


async def test_addresses_that_leave_the_list_pass_the_guard_unless_a_new_one_fails(stack):
    with serve(lambda request, _: (404 if "typo" in request.path else 200, {}, b"Text")) as url:
        urls = [{"url": f"{url}/{name}"} for name in numbered(24)]
        await job(stack, urls=urls)
        assert (await job(stack, urls=[urls[0], {"url": f"{url}/typo.md"}])).documents == 24
        receipt = await job(stack, urls=urls[:1])
    assert (receipt.documents, receipt.problem) == (1, None)


@pytest.mark.parametrize("files", [{}, numbered(3, None)], ids=["mistyped", "empty volume"])
async def test_an_include_that_gives_nothing_deletes_nothing(stack, volume, files):
    await volume(numbered(3))
    receipt = await volume(files, include=["*.mdd"], exclude=["00.md"])
    assert "has become empty" in receipt.error and sorted(await bodies(stack)) == ["01.md", "02.md"]


async def test_files_that_have_all_turned_blank_are_an_empty_source(stack, volume):
    await volume(numbered(3))
    assert "has become empty" in (await volume(numbered(3, "\n"))).error and len(await bodies(stack)) == 3


async def test_files_that_have_all_turned_unreadable_go_and_the_receipt_says_so(stack, volume):
    await volume(numbered(3))
    for _ in range(2):
        receipt = await volume(numbered(3, b"\0GITCRYPT\xff"))
        assert receipt.problem.startswith("None of its files can be read") and not await bodies(stack)


async def test_a_url_that_leaves_the_list_goes_while_the_others_fail(stack):
    status = 200
    with serve(lambda *_: (status, {}, b"Text")) as url:
        urls = [{"url": f"{url}/{name}.md"} for name in "abc"]
        await job(stack, urls=urls[:2])
        status = 500
        assert (await job(stack, urls=urls[2:])).error and len(await bodies(stack)) == 2
        assert (await job(stack, urls=urls[:1])).error
    assert [id.rpartition("/")[2] for id in await bodies(stack)] == ["a.md"]
