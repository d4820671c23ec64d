import json
import random
import shutil
from pathlib import Path

import pytest

from hybridrag.records import Document, record_key
from hybridrag.sync.deletions import MassDelete
from hybridrag.sync.recipe import Recipe
from testkit.samples import pdf, write
from testkit.syncing import bodies, documents, sync


def lines(records):
    return "\n".join(json.dumps({"id": id, "body": body}) for id, body in records.items())


async def test_only_what_changed_is_parsed_and_embedded(stack, embedder, tmp_path):
    write(
        tmp_path, {"same.txt": "Same", "gone.txt": "Gone", "r.jsonl": lines({1: "One", 2: "Two", 3: "Three"})}
    )
    await sync(stack, tmp_path)
    (tmp_path / "gone.txt").unlink()
    write(tmp_path, {"same.txt": "Same", "r.jsonl": lines({1: "One", 2: "Deux"})})
    embedder.texts.clear()

    report = await sync(stack, tmp_path)

    assert (report.files_parsed, report.written, report.unchanged, report.deleted) == (1, 1, 2, 2)
    assert embedder.texts == ["Deux"]
    assert await bodies(stack) == {"same.txt": "Same", "1": "One", "2": "Deux"}


async def test_other_sources_are_neither_overwritten_nor_pruned(stack, tmp_path):
    await stack.collection().write([Document(id="a.md", body="From a tool")])
    await sync(stack, write(tmp_path, {"a.md": "Theirs"}), Recipe("other", "cli"))
    await sync(stack, write(tmp_path, {"a.md": "Ours"}))
    (tmp_path / "a.md").unlink()
    await sync(stack, tmp_path, allow_mass_delete=True)
    left = {(document.source, document.body) async for document in stack.collection().scan()}
    assert left == {("api", "From a tool"), ("other", "Theirs")}


async def test_the_index_is_believed_over_the_ledger(stack, tmp_path):
    await sync(stack, write(tmp_path, {"a.txt": "A", "b.txt": "B", "r.jsonl": lines({1: "One", 2: "Two"})}))
    wanted = await documents(stack)
    await stack.collection().delete([record_key("docs", "2")])
    await stack.collection().write([wanted["a.txt"].model_copy(update={"body": "Changed by hand"})])

    report = await sync(stack, tmp_path)

    assert (report.files_parsed, report.written) == (2, 2) and await documents(stack) == wanted


async def test_a_lost_ledger_costs_no_embedding(stack, tmp_path):
    await sync(stack, write(tmp_path, {"a.txt": "A"}))
    await stack.opensearch.indices.delete(index=f"{stack.state.name}.1")
    report = await sync(stack, tmp_path, embeds=False)
    assert (report.files_parsed, report.written, report.unchanged) == (1, 0, 1)


async def test_a_file_that_stops_parsing_loses_its_document_but_not_its_records_and_stays_reported(
    stack, tmp_path
):
    await sync(stack, write(tmp_path, {"a.txt": "Good", "r.jsonl": lines({1: "One", 2: "Two"})}))
    write(tmp_path, {"a.txt": b"\xff", "r.jsonl": lines({1: "Un"}) + "\n{broken"})

    first, second = await sync(stack, tmp_path), await sync(stack, tmp_path)

    assert await bodies(stack) == {"1": "Un", "2": "Two"}
    assert [problem.path for problem in first.problems] == ["a.txt", "r.jsonl"]
    assert (second.problems, second.files_parsed) == (first.problems, 0)


@pytest.mark.parametrize(
    "name, emptied",
    [
        ("r.json", ""),
        ("r.json", "[]"),
        ("r.json", '{"error": "The token has expired"}'),
        ("r.json", lines({1: "One", 2: ""})),
        ("r.csv", "id,body\n"),
        ("r.csv", "id,body\n1,One\n2,"),
        ("r.csv", "<html>\n<body>Sign in</body>\n</html>"),
        ("r.csv", "error,detail\n401,The token has expired"),
    ],
)
async def test_an_emptied_export_is_an_error_only_where_it_would_delete(stack, tmp_path, name, emptied):
    assert not (await sync(stack, write(tmp_path, {name: emptied}) / name)).problems
    full = lines({1: "One", 2: "Two"}) if name == "r.json" else "id,body\n1,One\n2,Two"
    await sync(stack, write(tmp_path, {name: full}) / name)

    write(tmp_path, {name: emptied})
    first, second = await sync(stack, tmp_path / name), await sync(stack, tmp_path / name)

    assert [problem.path for problem in first.problems] == [name] and second.problems == first.problems
    assert await bodies(stack) == {"1": "One", "2": "Two"}


async def test_a_folder_that_cannot_be_listed_keeps_its_documents(stack, tmp_path, monkeypatch):
    await sync(stack, write(tmp_path, {"locked/a.txt": "A", "locked-not.txt": "B", "c.txt": "C"}))
    (tmp_path / "locked-not.txt").unlink()
    iterdir = Path.iterdir

    def refusing(folder):
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", refusing)
    report = await sync(stack, tmp_path)
    assert sorted(await bodies(stack)) == ["c.txt", "locked/a.txt"]
    assert [problem.path for problem in report.outdated] == ["locked"]


async def test_a_refused_document_is_named_blocks_no_other_and_is_tried_again(stack, embedder, tmp_path):
    async def embedded():
        return {one.id: bool(one.passages[0].vector) async for one in stack.index().scan(vectors=True)}

    embedder.before = lambda texts: 413 if "Huge" in texts else None
    report = await sync(stack, write(tmp_path, {"r.jsonl": lines({1: "One", 2: "Huge", 3: "Three"})}))
    assert await embedded() == {"1": True, "2": False, "3": True}
    [problem] = report.problems
    assert str(problem).startswith('r.jsonl: "2" is found by keyword only') and "413" in str(problem)

    embedder.before = lambda _: None
    assert not (await sync(stack, tmp_path)).problems and all((await embedded()).values())


async def test_a_document_that_the_index_refuses_is_named_and_is_tried_again(stack, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("hybridrag.index.limits.MAX_BODY_CHARACTERS", 5)
        report = await sync(stack, write(tmp_path, {"r.jsonl": lines({1: "One", 2: "Too long", 3: "Three"})}))
    assert set(await bodies(stack)) == {"1", "3"}
    assert 'r.jsonl: the index refused "2"' in str(report.problems[0])
    assert (await sync(stack, tmp_path)).written == 1


async def test_deleting_most_of_a_source_stops_before_any_change_until_it_is_allowed(stack, tmp_path):
    await sync(stack, write(tmp_path, {"r.jsonl": lines(dict.fromkeys(range(20), "Old"))}))
    write(tmp_path, {"r.jsonl": lines(dict.fromkeys(range(11, 60), "New"))})

    with pytest.raises(MassDelete, match="11 of the 20"):
        await sync(stack, tmp_path)
    assert list((await bodies(stack)).values()) == ["Old"] * 20

    assert (await sync(stack, tmp_path, allow_mass_delete=True)).deleted == 11
    (tmp_path / "r.jsonl").rename(tmp_path / "renamed.jsonl")
    assert (await sync(stack, tmp_path)).deleted == 0


async def test_new_metadata_reaches_unchanged_files(stack, tmp_path):
    await sync(stack, write(tmp_path, {"a b.md": "---\nteam: a\nlang: en\n---\nText"}))
    await sync(
        stack, tmp_path, Recipe("docs", "cli", metadata={"team": "b"}, link="https://example.com/{path}")
    )
    [document] = (await documents(stack)).values()
    assert (document.metadata, document.url) == ({"team": "b", "lang": "en"}, "https://example.com/a%20b.md")


async def test_any_sequence_of_edits_ends_as_a_first_sync_would(stack, tmp_path):
    rng, files = random.Random(5), {}
    for _ in range(12):
        name = f"{rng.choice('abc')}.jsonl"
        files[name] = {str(id): rng.choice("XY") for id in rng.sample(range(6), rng.randrange(4))}
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        write(tmp_path, {name: lines(records) for name, records in files.items() if records})
        await sync(stack, tmp_path, allow_mass_delete=not any(files.values()))
        first_wins = {id: body for name in sorted(files, reverse=True) for id, body in files[name].items()}
        assert await bodies(stack) == first_wins


async def test_the_last_of_300_pages_and_unspaced_text_are_found(stack, tmp_path):
    pages = [f"Page {number} is about routine upkeep." for number in range(1, 300)] + [
        "Fault ZX81 means ice."
    ]
    japanese = "これは普通の文章です。" * 200 + "富士山は日本で一番高い山です。"
    await sync(stack, write(tmp_path, {"manual.pdf": pdf(*pages), "山.txt": japanese}))

    hit = (await stack.collection().search("ZX81")).hits[0]
    assert (hit.path, hit.page, hit.passage) == ("manual.pdf", 300, "Fault ZX81 means ice.")
    assert "富士山" in (await stack.collection().search("富士山")).hits[0].passage
