import asyncio
import gzip
import json

import pytest
from typer.testing import CliRunner

from hybridrag.errors import HybridRagError
from hybridrag.records import Document
from hybridrag_cli.commands.evaluate import score
from hybridrag_cli.inputs import evaluation
from hybridrag_cli.main import commands
from testkit.double.scripted import reply
from testkit.servers.server import free_port

QUERIES = (
    '{"_id": "1", "text": "library opens"}\n{"_id": 2, "text": "late book"}\n{"_id": "3", "text": "train"}\n'
)
QRELS = "query-id\tcorpus-id\tscore\n1\thours.md\t1\n2\thours.md\t1\n"


@pytest.fixture
def run(server):
    async def run(*arguments, url=server.url, token="secret"):
        line = [*map(str, arguments), "--url", url, "--token", token]
        return await asyncio.to_thread(CliRunner().invoke, commands, line, catch_exceptions=False)

    return run


async def test_search_prints_hits_and_takes_filters(run, server):
    assert (await run("search", "library", "-k", 1)).stdout == (
        "[1] Hours (site: hours.md)\n    The library opens at nine.\n"
    )
    await server.client.collection().write([Document(id="x", body="a\x1b[2Jb", metadata={"year": 2020})])
    assert (await run("search", "library", "--metadata", "year=2020")).stdout == "[1] x (api: x)\n    a[2Jb\n"
    found = await run("search", "library", "--source", "notes", "--json", url=f"{server.url}/mcp")
    assert [hit["id"] for hit in json.loads(found.stdout)["hits"]] == ["fees.md"]


async def test_ask_prints_the_answer_with_its_sources(run, models):
    asked = await run("ask", "When does the library open?")
    assert asked.exit_code == 0 and asked.stdout.startswith("It opens at nine.\n\nSources\n\n[1] Hours")
    models.script = [reply("It opens at ten.")]
    quoted = await run("ask", "When does the library open?")
    assert quoted.exit_code == 0 and quoted.stdout.count("The library opens at nine.") == 1
    assert "[1]\n> The library opens at nine.\n\nSources\n\n[1] Hours" in quoted.stdout
    models.script = [404]
    failed = await run("ask", "When does the library open?", "--json")
    assert failed.exit_code == 1 and json.loads(failed.stdout)["citations"]


async def test_explain_prints_each_rank_the_words_and_the_passages(run):
    lines = (await run("explain", "the late library", "--id", "fees.md")).stdout.splitlines()
    assert lines[0] == "Fees (notes: fees.md)"
    assert [line[:13].strip() for line in lines[3:6]] == ["By keywords", "By meaning", "Fused"]
    assert {"It has:      late", "It lacks:    library", "Too common:  the"} <= {*lines}
    assert lines.count("    A late book costs a pound.") == 2


async def test_insights_prints_a_chart_and_the_pages_to_write(run, serve):
    server = await serve(insights={})
    assert "No search or question" in (await run("insights", url=server.url)).stdout
    await server.call("hybrid_search", query="library")
    await server.call("hybrid_search", query="visas\x1b[2J", path="travel/")
    await server.recorded()
    printed = (await run("insights", url=server.url)).stdout
    assert f"2          0       1  {'█' * 20}{'░' * 20}\n" in printed
    assert printed.endswith("TEXT\n      1       1  search    visas[2J (filtered)\n")


async def test_failures_name_their_cause(run, server):
    for arguments, options, message in [
        ([], {"token": "wrong"}, "refused the token"),
        ([], {"url": f"http://127.0.0.1:{free_port()}"}, "cannot be used"),
        ([], {"url": f"{server.url}/elsewhere"}, "answered 404"),
        ([], {"url": "127.0.0.1:8000"}, "must start with http"),
        (["--index", "other"], {}, "It has: documents"),
        (["--metadata", "year"], {}, "KEY=VALUE"),
        (["--source", "caf\udce9"], {}, "not valid UTF-8"),
    ]:
        with pytest.raises(HybridRagError, match=message):
            await run("search", "library", *arguments, **options)


async def test_eval_scores_the_judged_queries_and_never_a_degraded_search(run, models, tmp_path):
    (tmp_path / "qrels").mkdir()
    (tmp_path / "qrels/test.tsv").write_text(QRELS)
    (tmp_path / "queries.jsonl").write_text(QUERIES)
    report = json.loads((await run("eval", tmp_path, "--json")).stdout)
    del report["median_ms"]
    # The relevant document comes first for one query and second for the other.
    assert 200 < report.pop("median_reply") < 600
    assert report == {"queries": 2, "nDCG@10": 0.8155, "RR@10": 0.75, "R@10": 1, "weak": 0}
    models.embedder_status = 500
    with pytest.raises(HybridRagError, match="keyword only"):
        await run("eval", tmp_path)


def test_a_query_without_hits_scores_zero_and_its_own_copy_is_not_a_hit():
    assert score({"q": ["q", "d"], "r": []}, {"q": {"d": 1}, "r": {"d": 1}}, 1)["nDCG@1"] == 0.5


@pytest.mark.parametrize("qrels", [QRELS, "\ufeff" + QRELS.replace("\n", "\r\n"), QRELS.split("\n", 1)[1]])
def test_a_set_is_read_however_it_was_saved(tmp_path, qrels):
    (tmp_path / "qrels.tsv").write_bytes(qrels.encode())
    (tmp_path / "queries.jsonl.gz").write_bytes(gzip.compress(QUERIES.encode()))
    judgments = {"1": {"hours.md": 1}, "2": {"hours.md": 1}}
    assert evaluation.read_beir(tmp_path, "test") == ({"1": "library opens", "2": "late book"}, judgments)


@pytest.mark.parametrize(
    ("qrels", "message"),
    [
        (None, "has no qrels/test.tsv"),
        (b"1,a,1", "line 1"),
        (b"9\ta\t1", "'9'"),
        (QRELS.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_set_is_refused_with_the_cause(tmp_path, qrels, message):
    (tmp_path / "queries.jsonl").write_text(QUERIES)
    if qrels:
        (tmp_path / "qrels.tsv").write_bytes(qrels)
    with pytest.raises(HybridRagError, match=message):
        evaluation.read_beir(tmp_path, "test")


async def test_search_shows_each_passage_under_its_headings(run, server):
    body = "# Soup\n\n## Leek\n\n- chop\n- boil"
    await server.client.collection().write([Document(id="s", body=body, url="https://d.example/s")])
    assert (await run("search", "leek", "--path", "s")).stdout == (
        "[1] s (api: s, https://d.example/s)\n    § Soup > Leek, https://d.example/s#leek\n"
        "    # Soup\n\n    ## Leek\n\n    - chop\n    - boil\n"
    )


async def test_ls_lists_every_page(run, monkeypatch):
    monkeypatch.setattr("hybridrag_cli.commands.ls.PAGE", 1)
    assert (await run("ls")).stdout == "notes\tfees.md\tFees\nsite\thours.md\tHours\n"
    assert json.loads((await run("ls", "--source", "site", "--json")).stdout)["id"] == "hours.md"
    assert "No document has the source 'note'" in (await run("ls", "--source", "note")).stderr


async def test_a_hit_with_no_share_of_the_budget_shows_its_passage_line_by_line(run, server):
    await server.client.collection().write([Document(id="x", body="Run:\n\n```sh\nmake soup\n```")])
    found = await run("search", "soup", "--path", "x", "--max-characters", 5)
    assert found.stdout == "[1] x (api: x)\n    Run:\n\n    ```sh\n    make soup\n    ```\n"


async def test_eval_scores_evidence_recall(run, tmp_path):
    questions = [
        {"question": "library opens", "id": "hours.md", "evidence": ["LIBRARY opens, at nine!"]},
        {"question": "late book", "id": "fees.md", "evidence": ["late book costs", "no such words"]},
        {"question": "late book", "id": "hours.md", "evidence": ["A late book"]},
    ]
    (tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, questions)))
    assert json.loads((await run("eval", tmp_path, "--json")).stdout)["Evidence@4000"] == 0.5
    assert json.loads((await run("eval", tmp_path, "--json", "--characters", 9)).stdout)["Evidence@9"] == 0
    (tmp_path / "questions.jsonl").write_text('{"question": "Why?"}')
    with pytest.raises(HybridRagError, match="line 1: expected"):
        await run("eval", tmp_path)


async def test_a_typo_other_phrasings_and_a_text_to_list_reach_the_server(run):
    found = await run("search", "librery", "-k", 1)
    assert "Nothing matches librery, so the search was for library." in found.stderr
    assert (await run("search", "overdue", "--also", "late book", "-k", 1)).stdout.startswith("[1] Fees")
    asked = await run("ask", "When does it open?", "--also", "library hours", "-k", 1, "--json")
    assert json.loads(asked.stdout)["citations"][0]["id"] == "hours.md"
    listed = await run("ls", "--contains", "ATE BOO")
    assert listed.stdout == "notes\tfees.md\tFees\n    1: A late book costs a pound.\n"
    explained = await run("explain", '"late book"', "--id", "hours.md", "--source", "notes")
    assert 'leaves it out, because of: source, the phrase "late book".' in explained.stdout


async def test_search_and_ls_show_dates_marks_and_copies_and_filter_by_them(run, server):
    text = {"title": "Wifi", "body": "The wifi is free."}
    await server.client.collection().write(
        [
            Document(id="new", updated="2026-01-10", metadata={"owner": "Desk"}, shown=["owner"], **text),
            Document(id="old", updated="2019-03-01", outdated=True, source="site", **text),
        ]
    )
    assert (await run("search", "wifi", "-k", 1)).stdout == (
        "[1] Wifi (api: new)\n    updated 2026-01-10 · owner: Desk\n    Also as: site: old (outdated)\n"
        "    The wifi is free.\n"
    )
    old = "site\told\tWifi\tOUTDATED · updated 2019-03-01\n"
    assert (await run("ls", "--updated-before", 2020)).stdout == old
    assert (await run("ls", "--updated-after", 2019, "--exclude-metadata", "owner=Desk")).stdout == old
    assert (await run("ls", "--contains", "wifi", "--exclude-path", "new")).stdout.startswith(old)
