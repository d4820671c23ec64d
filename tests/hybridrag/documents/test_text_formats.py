import gzip

import pytest

from hybridrag.documents import limits
from hybridrag.documents.model import Problem, Skipped
from testkit.samples import read, triples

GUIDE = "---\ntitle: Café guide\nversion: 1.10\ntags: [no, b]\nowner: {team: ops}\n---\n\n# Other\n\nText.\n"


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.md", GUIDE),
        ("a.md", "\ufeff" + GUIDE.replace("\n", "\r\n")),
        ("a.md", GUIDE.replace("é", "e\u0301").replace("title:", "Title:")),
        ("a.md", GUIDE.replace("\n", "  \n").replace("Text.", "\x1b[32mText.\x1b[0m")),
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
        ("a.rst", ".. _label:\n\n=========\n:mod:`os` docs\n=========\n\nText.", "os docs"),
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


def test_html_loses_its_navigation_and_scripts(tmp_path):
    page = """<title>Guide</title><header>Site</header><nav>Home</nav>
        <div class="navheader"><a href=a>Up</a></div>
        <h1>Setup<a class="headerlink" href="#s">¶</a></h1><script>track()</script><p>One <b>bo</b>ld
        word &amp; more.</p><table><tr><th>Key<td>Value</table><pre>a\n  b</pre>
        <div id="navigation"><h2>By the stars</h2>See <a href=b>this</a>.</div>
        <footer>©</footer></body></html>End"""
    body = "Setup\n\nOne bold word & more.\n\nKey | Value\n\na\n  b\n\nBy the stars\n\nSee this.\nEnd"
    assert triples(read(tmp_path, "a.html", page)) == [("a.html", "Guide", body)]


def test_html_with_a_main_element_gives_only_that(tmp_path):
    page = "<div>Menu</div><main><header><h1>Title</h1></header>Text</main>Legal"
    assert triples(read(tmp_path, "a.html", page)) == [("a.html", "Title", "Title\n\nText")]


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.md", "Café".encode("cp1252"), "not UTF-8"),
        ("a.html", '<meta charset="latin1">Café'.encode("latin1"), "not UTF-8"),
        ("a.csv", "id,body\n1,a".encode("utf-16"), "not UTF-8"),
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
