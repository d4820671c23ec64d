"""What a sync makes of a file's history and of its neighbours."""

import json
import subprocess
from functools import partial

from hybridrag.records import Document
from hybridrag.sources import git
from hybridrag.sources.commits import dates_in_checkout
from hybridrag.sync.recipe import Recipe
from testkit.samples import write
from testkit.servers.web import Repository, serve
from testkit.syncing import documents, embed, hybridrag, job, sync


async def dates(stack):
    return {id: document.updated for id, document in (await documents(stack)).items()}


async def outdated(stack):
    return {id for id, document in (await documents(stack)).items() if document.outdated}


def history(folder, monkeypatch):
    """A repository whose files changed on three days, one of them in a merge, long before its last commit."""
    repository = Repository(folder)

    def commit(day, files=None):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00Z")
        repository.commit(files)

    commit(
        "2020-01-01",
        {"docs/first.md": "A", "docs/mérgé d.md": "B", "docs/own.md": "---\ndate: 2019-05-05\n---\nC"},
    )
    repository.git("checkout", "-qb", "side")
    commit("2021-01-01", {"docs/first.md": "Discarded", "docs/side.md": "D"})
    repository.git("checkout", "-q", "main")
    repository.git("merge", "-q", "--no-ff", "--no-commit", "side")
    commit("2022-01-01", {"docs/first.md": "A", "docs/mérgé d.md": "Changed in the merge"})
    for number in range(20):
        commit("2023-01-01", {"code.py": str(number)})
    repository.commit_on = commit
    return repository


DATES = {
    "first.md": "2020-01-01",
    "side.md": "2021-01-01",
    "mérgé d.md": "2022-01-01",
    "own.md": "2019-05-05",
}


async def test_a_file_has_the_day_of_its_last_commit_and_old_history_is_fetched_once(
    stack, tmp_path, monkeypatch
):
    repository = history(tmp_path / "repository", monkeypatch)
    with serve(repository.respond) as url:
        source = {"url": f"{url}/docs.git", "path": "docs"}
        await job(stack, git=source)
        assert await dates(stack) == DATES
        repository.commit_on("2024-01-01", {"docs/side.md": "Edited"})
        repository.requests.clear()
        receipt = await job(stack, git=source)
    assert (await dates(stack), receipt.written) == (DATES | {"side.md": "2024-01-01"}, 1)
    assert sum(b"deepen-relative" in body for body, _ in repository.requests) == 1


async def test_past_the_limit_of_history_a_file_has_no_date(stack, tmp_path, monkeypatch):
    repository = history(tmp_path / "repository", monkeypatch)
    monkeypatch.setattr(git, "HISTORY_BYTES", 0)
    with serve(repository.respond) as url:
        await job(stack, git={"url": f"{url}/docs.git", "path": "docs"})
    assert await dates(stack) == dict.fromkeys(DATES) | {"own.md": "2019-05-05"}


async def test_a_checkout_gives_commits_and_never_its_own_time(stack, tmp_path, monkeypatch):
    folder = history(tmp_path / "repository", monkeypatch).folder
    subprocess.run(["git", "clone", "-q", "--depth=1", f"file://{folder}", tmp_path / "shallow"], check=True)
    shallow = tmp_path / "shallow/docs"
    await sync(stack, shallow, dates=partial(dates_in_checkout, folder=shallow))
    assert await dates(stack) == dict.fromkeys(DATES) | {"own.md": "2019-05-05"}

    write(folder, {"docs/side.md": "Not committed", "docs/new.md": "New"})
    assert (await hybridrag(stack, "sync", folder / "docs", "--no-wait")).code == 0
    assert await dates(stack) == DATES | {"side.md": None, "new.md": None}


async def test_stored_documents_get_their_dates_and_marks_with_nothing_embedded(stack, embedder, tmp_path):
    text = {"a.md": "Alpha", "archive/b.md": "Beta"}
    own = {"source": "docs", "origin": "cli", "metadata": {"date": "2025-03-14"}}
    await stack.collection().write(
        Document(id=path, path=path, title=path[-4], body=body, **own) for path, body in text.items()
    )
    embedder.texts.clear()
    await sync(
        stack, write(tmp_path, {path: f"---\ndate: 2025-03-14\n---\n{body}" for path, body in text.items()})
    )
    assert (await dates(stack), await outdated(stack)) == (
        dict.fromkeys(text, "2025-03-14"),
        {"archive/b.md"},
    )
    assert embedder.texts == []


async def test_a_version_is_outdated_only_while_a_newer_one_is_served(stack, tmp_path):
    await sync(stack, write(tmp_path, {"v1/a.md": "One", "v2/a.md": "---\ndraft: true\n---\nTwo"}))
    assert await outdated(stack) == set()
    await sync(stack, write(tmp_path, {"v2/a.md": "---\nstatus: proposed\n---\nTwo"}))
    assert (await outdated(stack), (await sync(stack, tmp_path)).files_parsed) == (set(), 0)
    await sync(stack, write(tmp_path, {"v2/a.md": "Two"}))
    assert await outdated(stack) == {"v1/a.md"}
    assert (await sync(stack, tmp_path)).files_parsed == 0
    (tmp_path / "v2/a.md").unlink()
    await sync(stack, tmp_path, prune=False)
    assert await outdated(stack) == {"v1/a.md"}
    await sync(stack, tmp_path)
    assert await outdated(stack) == set()


async def test_numbered_folders_are_versions_only_if_their_pages_have_one_subject(stack, tmp_path):
    titles = {"iso/5.1": "Leadership", "iso/6.1": "Risk", "app/1.0": "Set-up", "app/2.0": "Set-up guide"}
    await sync(
        stack, write(tmp_path, {f"{at}/page.md": f"# {title}\n\nText" for at, title in titles.items()})
    )
    assert (
        await outdated(stack) == {"app/1.0/page.md"}
        and not (await documents(stack))["iso/5.1/page.md"].edition
    )
    assert (await sync(stack, tmp_path)).files_parsed == 0


async def test_a_source_names_its_own_outdated_paths_or_none(stack, tmp_path):
    files = {path: path for path in ("archive/a.md", "2019/b.md", "v1/c.md", "v2/c.md")}
    write(tmp_path, files | {"d.md": "---\nstatus: superseded\n---\nD"})
    for patterns, expected in [
        (None, {"archive/a.md", "v1/c.md", "d.md"}),
        (["2019/", "!archive/", "!v1/"], {"2019/b.md", "d.md"}),
        ([], set()),
    ]:
        await job(stack, tmp_path, volume={"claimName": "docs"}, outdated=patterns)
        assert await outdated(stack) == expected
    assert [one.edition for one in (await documents(stack)).values()] == [None] * 5


async def test_an_export_keeps_dates_marks_and_other_clients_fields_of_those_names(stack, tmp_path):
    files = {"v1/a.md": "---\ndate: 2020-01-01\nowner: Finance\n---\nOne", "v2/a.md": "Two"}
    await sync(stack, write(tmp_path / "docs", files), Recipe("docs", "cli", shown=["Owner"]))
    theirs = [
        {"updated": "2021-02-03T04:05:06Z", "edition": 2},
        {"updated": {"by": "me"}, "outdated": "soon"},
    ]
    for id, fields in enumerate(theirs):
        await stack.opensearch.index(
            index=stack.index().name, id=id, body={"body": "Text"} | fields, refresh=True
        )
    await hybridrag(stack, "export", "--output", export := tmp_path / "export.jsonl")
    lines = [json.loads(line) for line in export.read_text().splitlines()]
    assert all(fields.items() <= line.items() for fields, line in zip(theirs, lines, strict=False))

    before = {one.id: one async for one in stack.collection().scan()}
    await stack.collection().delete([one.key for one in before.values()])
    await sync(stack, export, Recipe("export", "cli"), embeds=False)
    await embed(stack)
    assert {one.id: one async for one in stack.collection().scan()} == before
    assert [before[id].updated for id in ("0", "1", "v1/a.md")] == ["2021-02-03", None, "2020-01-01"]
    assert before["v1/a.md"].shown == ["owner"] and before["v1/a.md"].edition.version == "1"
