import gzip

import pytest

from hybridrag.readers.model import Parsed, Withheld
from testkit.samples import read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "---\ndraft: true\n---\nText"),
        ("a.md", '\ufeff---\r\nDraft: "Yes" # for now\r\n---\r\nText'),
        ("a.md", "+++\ndraft = true\n+++\nText"),
        ("a.md", '{\n"draft": true\n}\nText'),
        ("a.md", "---\ndate: {{date}}\npublish: false\n---\nText"),
        ("a.mdx", "---\n{published: False}\n---\nText"),
        ("a.md.gz", gzip.compress(b"---\npublished: no\n---\nText", mtime=0)),
        ("a.html", b'---\npublished: false\n---\n<meta charset="latin1">Caf\xe9'),
        ("a.rst", "---\ndraft: true\n---\nText"),
        ("a.rst", "---\ntitle: a: b\ndraft: true\n---\nText"),
        ("a.rst", ":draft: true\n\nText"),
    ],
)
def test_a_page_that_its_site_leaves_out_is_not_read(tmp_path, name, content):
    [item] = read(tmp_path, name, content)
    assert isinstance(item, Withheld) and item.cause.startswith("is not published")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.adoc", "= Title\n:page-published: false\n\nText"),
        ("a.ipynb", '{"cells": [{"cell_type": "raw", "source": ["---\\n", "draft: true\\n", "---"]}]}'),
        ("_drafts/a.md", "Text"),
    ],
)
def test_nor_is_a_draft_of_another_kind(tmp_path, name, content):
    [item] = read(tmp_path, name, content)
    assert isinstance(item, Withheld) and item.cause.startswith("is not published")


@pytest.mark.parametrize(
    "content",
    [
        "---\ndraft: false\npublished: true\n---\nText",
        "---\npublished: 2026-01-01\ndraft:\n---\nText",
        "---\nexample:\n  draft: true\n---\nText",
        "Set this:\n\n---\ndraft: true\n---\nText",
        "{{< note >}}\nText",
    ],
)
def test_any_other_page_is_read(tmp_path, content):
    [item] = read(tmp_path, "a.md", content)
    assert isinstance(item, Parsed) and item.body.endswith("Text")
