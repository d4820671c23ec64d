"""Notebooks, email, configuration and code."""

import json
from email.message import EmailMessage

import pytest

from hybridrag.readers.formats import NOT_NAMED
from hybridrag.readers.model import FieldNames, Parsed
from hybridrag.readers.reading import read_file
from hybridrag.readers.walk import Patterns, walk
from testkit.samples import body, read, triples, write

SENSITIVE = {
    "a/pod.yaml": "kind: Pod",
    "a/b.py": "x = 1",
    "a/c.json": '{"a": 1}',
    "a/d.eml": "Subject: D\n\nE",
}


def test_a_notebook_gives_its_text_its_code_and_the_start_of_its_output(tmp_path):
    outputs = [
        {"name": "stdout", "text": ["1\n"] * 40},
        {"name": "stderr", "text": "Warning"},
        {"data": {"image/png": "AAAA", "text/plain": "<Figure>"}},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Rain\n", "<!-- Old -->"]},
        {"cell_type": "code", "source": "plot()", "outputs": outputs},
    ]
    notebook = json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}})
    wanted = "# Rain\n\n```python\nplot()\n```\n\n```\n" + "1\n" * 30 + "…\n```"
    assert triples(read(tmp_path, "a.ipynb", notebook)) == [("a.ipynb", "Rain", wanted)]


def test_an_email_gives_one_version_of_its_text_and_names_its_attachments(tmp_path):
    message = EmailMessage()
    message["Subject"], message["From"] = "Tür 3", "gate@example.com"
    message.set_content("Plain")
    message.add_alternative("<p>Für <s>Montag</s></p>", "html", charset="iso-8859-1")
    message.add_attachment(b"%PDF", "application", "pdf", filename="map.pdf")

    assert triples(read(tmp_path, "a.eml", bytes(message))) == [
        ("a.eml", "Tür 3", "From: gate@example.com\n\nFür ~~Montag~~"),
        "is indexed without its attachments (map.pdf).",
    ]


@pytest.mark.parametrize(
    "name, content, wanted",
    [
        ("pod.yaml", "# Not a heading\nkind: Pod", "```yaml\n# Not a heading\nkind: Pod\n```"),
        ("api.json", '{"v":1.10,"t":"\\u00e9"}', '```json\n{\n  "v": 1.10,\n  "t": "é"\n}\n```'),
    ],
)
def test_configuration_and_code_are_one_block_of_code(tmp_path, name, content, wanted):
    assert body(tmp_path, name, content) == wanted


@pytest.mark.parametrize(
    "include, indexed",
    [
        ([], []),
        (["a/"], []),
        (["a/**"], []),
        (["*"], []),
        (["a/*.*"], []),
        (["a/", "*.yaml", "**/*.json"], ["a/c.json", "a/pod.yaml"]),
        (["a/", "a/b.py", "d.eml"], ["a/b.py", "a/d.eml"]),
    ],
)
def test_what_may_hold_secrets_is_read_only_where_include_names_it(tmp_path, include, indexed):
    listing = walk(write(tmp_path, SENSITIVE), Patterns(include)).readable()
    items = [*listing.skipped, *(item for file in listing.files for item in read_file(file, FieldNames()))]

    assert [item.id for item in items if isinstance(item, Parsed)] == indexed
    left_out = {item.path for item in items if not isinstance(item, Parsed) and NOT_NAMED in item.cause}
    assert left_out == SENSITIVE.keys() - indexed


def test_scripts_keys_and_build_files_with_no_extension_are_left_out(tmp_path):
    files = {"Dockerfile": "FROM a", "deploy": "#!/bin/sh", "key": "-----BEGIN KEY", "NOTES": "Text."}
    files["credentials"] = "[default]"
    listing = walk(write(tmp_path, files), Patterns()).readable()
    items = [item for file in listing.files for item in read_file(file, FieldNames())]
    assert [item.id for item in items if isinstance(item, Parsed)] == ["NOTES"]
