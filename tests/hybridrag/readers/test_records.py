import json

import pytest

from hybridrag.readers.model import Empty, FieldNames, Problem
from hybridrag.readers.reading import read_file
from hybridrag.readers.walk import Patterns, walk
from testkit.samples import read, triples, write

CLEAN = [("1", "Café", "Open daily,\nfrom 8."), ("2", "", "Ask; we help.")]
RECORDS = [{"id": "1", "title": "Café", "body": "Open daily,\nfrom 8."}, {"id": "2", "body": "Ask; we help."}]
CSV = 'id,title,body\n1,Café,"Open daily,\nfrom 8."\n2,,Ask; we help.\n'


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.csv", CSV),
        ("a.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("a.csv", "Questions, 2026\n,,\n" + CSV + ",,\n\n"),
        ("a.csv", 'sep=;\n ID ;Title;TEXT;\n1;Café;"Open daily,\nfrom 8.";\n2;;"Ask; we help.";'),
        ("a.tsv", '_id\ttitle\tcontent\n1\tCafé\t"Open daily,\nfrom 8."\n2\t\tAsk; we help.'),
        ("a.json", "\ufeff" + json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"count": 2, "tags": ["x"], "items": RECORDS})),
        ("a.json", "\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, RECORDS))),
        (
            "a.jsonl",
            '{"_id": 1, "Title": "Café", "text": "Open daily,\\r\\nfrom 8."}\n'
            '{"_id": 2.0, "Title": null, "text": "Ask; we help."}',
        ),
    ],
)
def test_records_give_the_same_documents_however_they_were_saved(tmp_path, name, content):
    assert triples(read(tmp_path, name, content)) == CLEAN


def test_fields_can_be_mapped(tmp_path):
    table = "Key;Question;Answer;Team;Page;Private\n007;Why?;Because.;ops;https://example.com/7;x"
    mapping = {"id": "key", "title": "Question", "body": "answer", "url": "page", "metadata": ("team",)}
    [document] = read(tmp_path, "a.csv", table, **mapping)
    assert triples([document]) == [("007", "Why?", "Because.")]
    assert (document.url, document.metadata) == ("https://example.com/7", {"team": "ops"})


@pytest.mark.parametrize(
    "name, bad, cause",
    [
        ("a.jsonl", "{oops", "line 2 is not JSON"),
        (
            "a.jsonl",
            '{"id": 5, "answer": "x"}',
            'line 2 has no "body" or "text" or "content" field (it has id,',
        ),
        ("a.jsonl", '{"id": "", "body": "x"}', "line 2 has an empty id"),
        ("a.jsonl", '{"id": 5, "body": {"a": 1}}', "line 2 has a list or an object"),
        ("a.jsonl", '{"id": 5, "body": "\\ud83d"}', "half of a surrogate pair"),
        ("a.jsonl", '{"id": 5, "body": "x", "metadata": {"a": "\\ud83d"}}', "half of a surrogate pair"),
        ("a.csv", "5,unquoted, comma", "line 3 has 3 cells under a header of 2"),
        ("a.csv", "Total", "line 3 has 1 of the header's 2 cells"),
        ("a.csv", "1.23457E+11,x", "a spreadsheet rounded"),
    ],
)
def test_a_bad_record_is_named_and_the_others_are_read(tmp_path, name, bad, cause):
    around = {"a.csv": "id,body\n1,a\n%s\n2,b", "a.jsonl": '{"id":1,"body":"a"}\n%s\n{"id":2,"body":"b"}'}
    first, problem, last = read(tmp_path, name, around[name] % bad)
    assert (first.id, last.id) == ("1", "2") and cause in problem.cause


@pytest.mark.parametrize(
    "name, content, cause",
    [
        (
            "a.jsonl",
            '{"key": 1, "answer": "a"}',
            '"content" field (it has key, answer). Name the field with --body-field',
        ),
        ("a.csv", 'id,body\n1,"open\n2,b\n', "line 2 has a quote that is not closed"),
        ("a.csv", "id,body,Body\n1,a,b", 'two columns named "body"'),
        ("a.json", '[{"id": 1, "bo', "is not valid JSON"),
        ("a.csv", "", "is empty"),
        ("a.jsonl", "\n", "is empty"),
    ],
)
def test_a_file_whose_records_cannot_be_found_says_why(tmp_path, name, content, cause):
    [problem] = read(tmp_path, name, content)
    assert cause in problem.cause


def test_a_file_of_bad_records_names_the_first_and_counts_the_rest(tmp_path):
    problems = read(tmp_path, "a.jsonl", "{oops\n" * 1020)
    assert len(problems) == 21 and "1,000 more" in problems[-1].cause


def test_a_field_that_the_user_named_must_be_there(tmp_path):
    for name, content in {
        "a.csv": "id,answer\n1,a",
        "a.json": '{"rows": [{"id": 1, "answer": "a"}]}',
    }.items():
        [problem] = read(tmp_path, name, content, body="reply")
        assert isinstance(problem, Problem) and 'no "reply" field (it has id, answer)' in problem.cause


@pytest.mark.parametrize("name, form", [("a.json", "[%s, %s]"), ("a.jsonl", "%s\n%s")])
def test_a_list_of_texts_needs_no_ids(tmp_path, name, form):
    records = read(tmp_path, name, form % ('{"text": "One"}', '{"text": "Two"}'))
    assert [record.body for record in records] == ["One", "Two"] and records[0].id != records[1].id


def test_a_row_that_is_wider_than_the_header_does_not_take_its_place(tmp_path):
    rows = read(tmp_path, "a.csv", "Name,Notes,,\nAnn,ok,call first,urgent\nBob,fine,,")
    assert [row.body for row in rows] == [
        "Name: Ann\nNotes: ok\ncall first\nurgent",
        "Name: Bob\nNotes: fine",
    ]


def test_rows_with_no_id_keep_theirs_when_rows_and_columns_are_reordered(tmp_path):
    first = read(tmp_path, "a.csv", "Question,Answer\nWhere?,Row C\nWhen?,At 8\nWhere?,Row C")
    second = read(tmp_path, "a.csv", "Answer;Question\nAt 8;When?\nRow C;Where?")

    assert [row.body for row in first] == ["Question: Where?\nAnswer: Row C", "Question: When?\nAnswer: At 8"]
    assert [row.id for row in first] == [row.id for row in reversed(second)]


@pytest.mark.parametrize(
    "name, content, id",
    [
        ("a.csv", "id,body\n7,", "7"),
        ("a.jsonl", '{"id": 7, "body": " "}', "7"),
        ("a.csv", "id,body\n", None),
        ("a.json", "[]", None),
        ("a.jsonl", '{"level": "info"}', None),
        ("a.csv", "<!DOCTYPE html>\n<p>Sign in", None),
    ],
)
def test_an_empty_record_or_a_file_with_none_is_skipped(tmp_path, name, content, id):
    [skipped] = read(tmp_path, name, content)
    assert isinstance(skipped, Empty) and skipped.id == id


def test_stray_settings_with_comments_are_skipped_and_a_cut_off_export_is_not(tmp_path):
    write(tmp_path, {"tsconfig.json": '{\n  // Strict\n  "a": 1\n}', "export.json": '[{"id": 1, "bo'})
    files = walk(tmp_path, Patterns()).readable().files
    assert [type(item) for file in files for item in read_file(file, FieldNames())] == [Problem, Empty]


def test_a_quote_in_a_tsv_is_text_unless_it_wraps_a_cell(tmp_path):
    rows = read(tmp_path, "a.tsv", 'id\tbody\n1\t"No signal" shows\n2\t"3 inch\n3\t"A ""b"""')
    assert [row.body for row in rows] == ['"No signal" shows', '"3 inch', 'A "b"']
