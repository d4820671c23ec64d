"""Small files as users have them. `ordinary/cases.jsonl` says what a right reading holds and lacks."""

import json
from pathlib import Path

import pytest

from hybridrag.readers.model import FieldNames, Parsed
from hybridrag.readers.reading import read_file
from hybridrag.readers.walk import Patterns, walk

FOLDER = Path(__file__).parent / "ordinary"
CASES = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_is_read_as_its_readers_see_it(case):
    assert (FOLDER / "files" / case["file"]).exists()
    listing = walk(FOLDER / "files", Patterns([case["file"]])).readable(case.get("encoding"))
    items = [item for file in listing.files for item in read_file(file, FieldNames())]
    documents = [item for item in items if isinstance(item, Parsed)]
    text = "\n".join(" ".join(line.split()) for one in documents for line in one.body.splitlines())

    assert [part for part in case.get("must_contain", ()) if part not in text] == []
    assert [part for part in case.get("must_not_contain", ()) if part in text] == []
    assert len(documents) == case.get("documents", len(documents))
    if "title" in case:
        assert [document.title for document in documents] == [case["title"]]
