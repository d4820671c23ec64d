import gzip

import pytest

from hybridrag.readers import limits
from hybridrag.readers.model import Problem, Skipped
from testkit.samples import read, triples

GUIDE = "---\ntitle: Café guide\nversion: 1.10\ntags: [no, b]\nowner: {team: ops}\n---\n\n# Other\n\nText.\n"


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.md", GUIDE),
        ("a.md", "\ufeff" + GUIDE.replace("\n", "\r\n")),
        ("a.md", GUIDE.replace("é", "e\u0301").replace("title:", "Title:")),
        ("a.md", GUIDE.replace("\n", "  \n").replace("Text.", "\x1b[32mText.\x1b[0m")),
        ("a.md", GUIDE.encode("utf-16")),
        ("Mon Été.MD", GUIDE),
        ("a.md.gz", gzip.compress(GUIDE.encode(), mtime=0)),
        (
            "a.md",
            '+++\ntitle="Café guide"\nversion="1.10"\ntags=["no","b"]\nowner.team="ops"\n'
            "+++\n# Other\n\nText.",
        ),
    ],
)
def test_front_matter_gives_title_and_metadata_however_the_file_was_saved(tmp_path, name, content):
    [document] = read(tmp_path, name, content)
    assert (document.id, document.title, document.body) == (name, "Café guide", "# Other\n\nText.")
    assert document.metadata == {"version": "1.10", "tags": ["no", "b"], "owner.team": "ops"}


@pytest.mark.parametrize(
    "name, content, title",
    [
        ("a.md", "```sh\n# a comment\n```\n\n# The `real` *one* {#anchor}", "The real one"),
        ("a.md", "Underlined\n===\n\nText.", "Underlined"),
        ("notes.md", "Text.\n\n## Details", "notes"),
        ("read me.txt", "Text.", "read me"),
        ("README", "Text.", "README"),
    ],
)
def test_the_title_is_the_first_heading_or_the_name(tmp_path, name, content, title):
    assert triples(read(tmp_path, name, content)) == [(name, title, content)]


def test_prose_between_horizontal_rules_is_not_front_matter(tmp_path):
    text = "---\nJust a sentence.\n\n---\nMore."
    assert read(tmp_path, "a.md", text)[0].body == text


def test_mdx_loses_its_imports_but_not_its_code_samples(tmp_path):
    text = "import A from 'a'\n\n# T\n\n```js\nimport B from 'b'\n```"
    assert read(tmp_path, "a.mdx", text)[0].body == "# T\n\n```js\nimport B from 'b'\n```"


@pytest.mark.parametrize(
    "name, content, encoding",
    [
        ("a.txt", "Café €".encode("utf-16"), None),
        ("a.txt", "Café €".encode("cp1252"), "windows-1252"),
        ("a.txt", "Café €".encode("utf-8-sig"), "windows-1252"),
        ("a.html", '<meta charset="latin1">Café €'.encode("cp1252"), None),
        ("a.html", '<meta charset="utf-8">Café €', "shift_jis"),
        ("a.csv", "\ufeffid,body\n1,Café €".encode("utf-16-be"), None),
        ("a.json", '[{"id": 1, "body": "Café €"}]'.encode("cp1252"), "cp1252"),
        ("a.eml", "Subject: A\nContent-Type: text/plain; charset=iso-8859-15\n\nCafé €".encode("l9"), None),
    ],
)
def test_the_encoding_is_the_one_that_the_file_states_or_else_the_user(tmp_path, name, content, encoding):
    assert read(tmp_path, name, content, encoding=encoding)[0].body == "Café €"


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.md", "Café".encode("cp1252"), "not UTF-8"),
        ("a.csv", "id,body\n1,Café".encode("cp1252"), "or name its encoding"),
        ("a.ipynb", '{"cells": 1}', "not a notebook"),
        ("a.eml", "Just text", "not an email"),
        ("a.eml", "Subject: A\nContent-Type: text/plain; charset=x\n\nB", 'the charset "x"'),
        ("a.json", '[{"id": 1}]'.encode("utf-16-le"), "binary or UTF-16"),
        ("a.txt", b"\x7fELF\0\0", "binary"),
        ("a.md", "---\ntitle: Setup: step one\n---\nText", "line 2"),
        ("a.pdf", "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n", "Git LFS pointer"),
        ("a.jsonl.gz", gzip.compress(b'{"id": 1, "body": "a"}\n' * 50, mtime=0)[:-9], "not a whole gzip"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(tmp_path, name, content, cause):
    [problem] = read(tmp_path, name, content)
    assert isinstance(problem, Problem) and problem.path == name and cause in problem.cause


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.html"])
def test_an_empty_file_is_skipped(tmp_path, name):
    assert read(tmp_path, name, " \n") == [Skipped(name, "has no text")]


def test_files_past_a_limit_are_refused(tmp_path):
    bomb = gzip.compress(b"\n" * limits.MIB) * 1000
    assert "expands past its limit" in read(tmp_path, "a.jsonl.gz", bomb)[0].cause
    assert "over the limit of 5,000,000" in read(tmp_path, "a.txt", "a" * 5_000_001)[0].cause
    assert "over the limit of 4 MiB" in read(tmp_path, "a.rst", "a\n" * 3_000_000)[0].cause
    assert "more than 3,000,000 tags" in read(tmp_path, "a.html", "<p>" * 3_000_001)[0].cause
    assert "more than 5,000,000 characters" in read(tmp_path, "a.md", ("a" * 999 + "&lt;") * 5001)[0].cause
    assert "nested too deeply" in read(tmp_path, "a.ipynb", "[" * 100_000)[0].cause
