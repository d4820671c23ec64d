"""HTML, Markdown, reStructuredText and AsciiDoc: their structure stays, and what no reader sees goes."""

import pytest

from hybridrag.passages.structure import split_by_structure
from testkit.samples import body, read


def test_html_keeps_its_headings_with_their_ids_and_its_tables_lists_and_code(tmp_path):
    page = """<h1 id="top">Guide</h1><section id="set-up"><h2>Set <b>up</b><a href="#set-up">¶</a></h2>
        <ol><li><p>First</p><li>Second</ol><pre># a comment\n  ```</pre></section>
        <h3><a name="ports"></a>Ports</h3>
        <table><tr><th>Name<th>Owner<th>Port<tr><td>a|b<td><td><p>80</table>
        <table><tr><td><h2>Layout</h2>Text</table>"""
    text = body(tmp_path, "a.html", page)
    assert text == (
        "# Guide {#top}\n\n## Set up {#set-up}\n\n1. First\n\n2. Second\n\n````\n# a comment\n  ```\n````\n\n"
        "### Ports {#ports}\n\n| Name | Owner | Port |\n| --- | --- | --- |\n| a\\|b |  | 80 |\n\n"
        "## Layout\n\nText"
    )
    assert [piece.anchor for piece in split_by_structure(text, 50)] == ["set-up", "ports", "layout"]


@pytest.mark.parametrize(
    "noise",
    [
        "<!-- Old -->",
        "<script>track()</script><template>Row</template><noscript>Enable it</noscript>",
        "<div hidden>Expired</div><dialog>Rate us</dialog><p style='display: none'>Draft</p>",
        "<style>.x { display:none }</style><p class=x>Draft</p><span class=sr-only>Skip</span>",
        "<nav>Home</nav><footer>Legal</footer><div class=navheader><a href=a>Up</a></div>",
        "<ul><li><a href=fi hreflang=fi>Suomi</a><li><a href=de hreflang=de>Deutsch</a></ul>",
        "<div><p><a href='#cmnt_ref1'>[a]</a>Is this right?</p></div>",
        "<p>{% include banner.html %}{{ site.baseurl }}</p>",
    ],
)
def test_a_page_loses_what_is_not_its_content(tmp_path, noise):
    assert body(tmp_path, "a.html", f"<p>Before</p>{noise}<p>After</p>") == "Before\n\nAfter"


@pytest.mark.parametrize(
    "page, wanted",
    [
        ("<div>Menu</div><main><header><h1>Guide</h1></header>Text</main>Legal", "# Guide\n\nText"),
        ("<div role=tabpanel hidden>On Windows</div>", "On Windows"),
        ("<div id=navigation>Steer by <a href=b>stars</a> at night.</div>", "Steer by stars at night."),
        ("<p>Write <code>{% if x %}</code></p></body></html>End", "Write `{% if x %}`\n\nEnd"),
        ("<p># of seats</p><p>```</p>", "\\# of seats\n\n\\```"),
        ("<header><h1>Leave</h1>Until March<nav>Home</nav></header>", "# Leave\n\nUntil March"),
        ("<p>Click <button>Save</button> now</p><button>Share</button>", "Click Save now"),
        ("---\nlayout: page\n---\n<p>Text</p>", "Text"),
    ],
)
def test_a_page_keeps_its_content(tmp_path, page, wanted):
    assert body(tmp_path, "a.html", page) == wanted


@pytest.mark.parametrize(
    "name, source, wanted",
    [
        ("a.md", "One\n\n<!-- Old\n\ntext -->\n\nTwo %% aside %%", "One\n\nTwo"),
        ("a.md", "![A map](data:image/png;base64,AAAA)\n\n[i]: <data:image/png;base64,AAAA>", "![A map]"),
        ("a.md", '{{< note >}}Ask a {{< glossary_tooltip text="pod" >}}.{{< /note >}}', "Note: Ask a pod."),
        ("a.md", "{{< highlight sh >}}\nls\n{{< /highlight >}}", "```sh\nls\n```"),
        ("a.md", "{% comment %}Old{% endcomment %}\n{% raw %}{% if %}{% endraw %}", "{% if %}"),
        ("a.md", "---\nv: 2\n---\nUse {{ page.v }} for {{ .Values.a }}", "Use 2 for {{ .Values.a }}"),
        ("a.md", '{{% alert color="warning" %}}Go {{< param go >}}{{% /alert %}}', "Warning: Go …"),
        ("a.md", "## Fixes\n{: #fixed}\n\nText\n{: .lead}", "## Fixes {#fixed}\n\nText"),
        ("a.md", ":::warning[Hot]\nWait.\n:::", "Warning: Hot\nWait."),
        ("a.md", '<div class=a><h3>Tip</h3>See <a href="b">this</a>.</div>', "### Tip\nSee this."),
        (
            "a.mdx",
            'import T from "t"\n\n<Tab label="Mac" x={{a: 1}}>\nOpen {/* a */}it\n</Tab>',
            "Mac\nOpen it",
        ),
        ("a.rst", ".. |p| replace:: Tide\n.. Old\n\nGet |p| :ref:`here<x>`.", "Get Tide here."),
        ("a.rst", "Use ``x``\n=========\n\n.. code-block:: sh\n\n   ls", "# Use x {#use-x}\n\n```\nls\n```"),
        ("a.rst", "Text\n\n.. toctree::\n\n   a\n\n.. include:: /etc/passwd", "Text"),
        (
            "a.adoc",
            ":p: Tide\n// Old\n\n[[get]]\n== Get {p}\n\nifdef::x[]\nDraft\nendif::[]",
            "## Get Tide {#get}",
        ),
        ("a.adoc", "[source,sh]\n----\n// kept\n----", "```sh\n// kept\n```"),
    ],
)
def test_source_is_read_as_its_finished_page(tmp_path, name, source, wanted):
    assert body(tmp_path, name, source) == wanted


@pytest.mark.parametrize(
    "source",
    [
        "```html\n<!-- kept -->\n{{< tag >}}\nimport A from 'a'\n```",
        "Write `<!-- this -->` and ``{% that %}``.",
        "Code:\n\n    <!-- kept --> &amp;",
        "Copy <source> if a<b and c>d",
        "Run get <name> if a < b, for AT&T. An open <!-- stays",
    ],
)
def test_code_and_what_only_looks_like_a_tag_stay(tmp_path, source):
    assert body(tmp_path, "a.md", source) == source


@pytest.mark.parametrize(
    "name, content, title",
    [
        ("Boiler service.md", "## When\n\nMay.\n\n## Who\n\nUs.", "Boiler service"),
        ("a.md", "---\ntitle: Valves\ndate: {{date}}\n---\nText.", "Valves"),
        ("a.rst", ".. _label:\n\n==============\n:mod:`os` docs\n==============\n\nText.", "os docs"),
        ("a.adoc", "= Valves\n\nText.", "Valves"),
        ("a.html", "<title>Untitled Document</title><h1>Valves</h1>", "Valves"),
        ("rota.html", "<title>Document1</title>Text", "rota"),
    ],
)
def test_the_title_is_one_that_an_author_wrote(tmp_path, name, content, title):
    assert read(tmp_path, name, content)[0].title == title
