"""What the readers give an index whose splitter follows structure."""

import io

import docx

from hybridrag.documents.model import Fields, File
from hybridrag.documents.reading import read_file
from hybridrag.passages.structure import split_by_structure
from testkit.samples import write


def body(folder, name, content):
    [document] = read_file(File(name, write(folder, {name: content}) / name, markdown=True), Fields())
    return document.body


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


def test_word_keeps_its_headings_and_tables(tmp_path):
    document, file = docx.Document(), io.BytesIO()
    document.add_heading("Rota", 1)
    document.add_heading("Nights", 2)
    document.add_paragraph("Call first.")
    for cell, text in zip(document.add_table(2, 2)._cells, ["Owner", "Pager", "", "555"], strict=True):
        cell.text = text
    document.save(file)
    assert body(tmp_path, "a.docx", file.getvalue()) == (
        "# Rota\n\n## Nights\n\nCall first.\n\n| Owner | Pager |\n| --- | --- |\n|  | 555 |"
    )


def test_restructured_text_has_its_headings_rewritten(tmp_path):
    text = "=====\nGuide\n=====\n\nUse ``x``\n~~~~~~~~~\n\nText.\n\n----\n\nMore\n~~~~"
    assert body(tmp_path, "a.rst", text) == "# Guide\n\n## Use x\n\nText.\n\n----\n\n## More"
