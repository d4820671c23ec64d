import os

import pytest

from hybridrag.readers.model import Unreadable
from hybridrag.readers.walk import Patterns, walk
from testkit.samples import write


def paths(root, **patterns):
    return [file.path for file in walk(root, Patterns(**patterns)).files]


def test_patterns_choose_files_as_in_gitignore(tmp_path):
    write(tmp_path, dict.fromkeys(["a.md", "b.txt", "guide/c.md", "guide/drafts/d.md"], "x"))
    assert paths(tmp_path, include=["*.md"], exclude=["drafts/"]) == ["a.md", "guide/c.md"]
    assert paths(tmp_path, include=["guide"]) == ["guide/c.md", "guide/drafts/d.md"]


def test_hidden_files_are_passed_over_and_other_formats_are_named(tmp_path):
    write(tmp_path, dict.fromkeys([".git/HEAD", "~$a.docx", "logo.png", "old.doc"], "x"))
    os.mkfifo(tmp_path / "pipe.txt")
    listing = walk(tmp_path, Patterns())
    assert not listing.files
    assert list(map(str, listing.skipped)) == [
        "logo.png: .png files are not read",
        "old.doc: .doc files are not read. Save it as DOCX or PDF.",
        "pipe.txt: is not a regular file",
    ]


def test_a_path_is_the_same_whichever_way_the_system_stores_accents(tmp_path):
    assert paths(write(tmp_path, {"cafe\u0301 menu.md": "x"})) == ["café menu.md"]


def test_links_neither_leave_the_folder_nor_repeat_a_file(tmp_path):
    root = write(tmp_path, {"secret.md": "x", "docs/a.md": "x", "docs/.env": "x"}) / "docs"
    for name, target in {
        "out.md": "../secret.md",
        "up": "..",
        "b.md": "a.md",
        "e.md": ".env",
        "self": ".",
    }.items():
        (root / name).symlink_to(target)
    assert paths(root) == ["a.md"]
    assert "out.md: is a link that leaves the folder" in map(str, walk(root, Patterns()).skipped)


def test_a_mounted_config_map_gives_each_key_once(tmp_path):
    write(tmp_path, {"..2026_01_01/a.md": "x", "..2026_01_01/sub/b.md": "x"})
    (tmp_path / "..data").symlink_to("..2026_01_01")
    for name in ("a.md", "sub"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    assert paths(tmp_path) == ["a.md", "sub/b.md"]


def test_a_missing_folder_is_not_an_empty_one(tmp_path):
    with pytest.raises(Unreadable, match="No such file"):
        walk(tmp_path / "typo", Patterns())
