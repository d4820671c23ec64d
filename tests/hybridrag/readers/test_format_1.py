"""What the readers give an index of format 1. Any change to it would embed users' files again."""

import docx
import pytest

from hybridrag.readers.model import Parsed
from hybridrag.readers.walk import Patterns, walk
from testkit.samples import pdf, read, saved, triples, word, write

PAGE = """<title>Guide</title><header>Site</header><nav>Home</nav>
    <div class="navheader"><a href=a>Up</a></div>
    <h1>Setup<a class="headerlink" href="#s">¶</a></h1><script>track()</script><p>One <b>bo</b>ld
    word &amp; more.</p><table><tr><th>Key<td>Value</table><pre>a\n  b</pre>
    <div id="navigation"><h2>By the stars</h2>See <a href=b>this</a>.</div>
    <footer>©</footer></body></html>End"""
PAGE_TEXT = "Setup\n\nOne bold word & more.\n\nKey | Value\n\na\n  b\n\nBy the stars\n\nSee this.\nEnd"
RST = ".. _label:\n\n=========\n:mod:`os` docs\n=========\n\nText."
MARKDOWN = "## First\n\n<!-- Old -->{{< note >}}"


def handbook():
    document = docx.Document()
    document.add_heading("Handbook", 0)
    for cell, text in zip(document.add_table(2, 2)._cells, ["Region", "Days", "North", "25"], strict=True):
        cell.text = text
    return saved(document)


@pytest.mark.parametrize(
    "name, make, title, text",
    [
        ("a.html", lambda: PAGE, "Guide", PAGE_TEXT),
        ("a.html", lambda: "Menu<main><header><h1>Title</h1></header>Text</main>", "Title", "Title\n\nText"),
        ("a.rst", lambda: RST, "os docs", RST),
        ("My note.md", lambda: MARKDOWN, "First", MARKDOWN),
        ("a.mdx", lambda: "import A from 'a'\n\n# T\n\n<A />", "T", "# T\n\n<A />"),
        ("a.docx", handbook, "Handbook", "Handbook\n\nRegion | Days\nNorth | 25"),
        ("a.pdf", lambda: pdf("A third-\nparty", "Two", title="Slide 1"), "Slide 1", "A thirdparty\fTwo\f"),
    ],
)
def test_a_file_keeps_its_text(tmp_path, name, make, title, text):
    assert triples(read(tmp_path, name, make(), markdown=False)) == [(name, title, text)]


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.txt", "Text".encode("utf-16")),
        ("a.html", '<meta charset="latin1">Café'.encode("latin1")),
        ("a.csv", "question,answer\nWhy?,Because."),
        ("a.jsonl", '{"body": "No id"}'),
        ("a.json", '{"openapi": "3"}'),
        ("a.docx", word("<w:p><w:r><w:t>In namespaces of its own</w:t></w:r></w:p>")),
    ],
    ids=lambda value: value if "." in str(value)[:2] else "",
)
def test_a_file_that_was_refused_does_not_appear(tmp_path, name, content):
    [item] = read(tmp_path, name, content, markdown=False)
    assert not isinstance(item, Parsed)


def test_no_new_format_appears_and_no_old_file_goes(tmp_path):
    write(tmp_path, dict.fromkeys(["a.pptx", "b.yaml", "c.adoc", "Makefile"], "Text"))
    listing = walk(tmp_path, Patterns(["*", "*.yaml"])).as_read(markdown=False)
    assert [file.path for file in listing.files] == ["Makefile"]
    assert ["retrieval.splitter is `structure`" in item.cause for item in listing.skipped] == [True] * 3
