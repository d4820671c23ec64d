import cProfile
import pstats
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hybridrag.passages.embedded import embedded_passage
from hybridrag.passages.structure import split_by_structure
from hybridrag.passages.words import WORD
from hybridrag.search.passages import fit_to_budget
from testkit.cache import ROOT
from testkit.shapes import SHAPES

PARTS = st.sampled_from([
    "word ", "A longer sentence ends here. ", "ZX9041", "熊猫吃竹子。", "😀", " ", "\n", "\n\n", "\r\n", "\f",
    "é", "\n# Title\n", "\n### Deep\n", "\n===\n", "\n- item ", "\n    - inner ", "\n1. ", "\n> ", "<div>",
    "\n```sh\n", "\n```\n", "\n| a | b |\n|---|---|\n", "| one | two |\n", "[link](https://a.example) ",
    "x" * 90,
])  # fmt: skip
BODIES = st.lists(PARTS, max_size=250).map("".join)


def split(body, words=50):
    return list(split_by_structure(body, words))


def own(piece):
    return piece.text[piece.lead or 0 : len(piece.text) - (piece.tail or 0)]


def sentences(count, subject="service"):
    return " ".join(f"The {subject} number {n} restarts when its probe fails." for n in range(count))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(BODIES, st.integers(16, 60))
def test_every_offset_points_at_its_passage_and_no_word_is_lost(body, words):
    end = 0
    for piece in split(body, words):
        assert piece.offset >= end and not WORD.search(body[end : piece.offset])
        end = piece.offset + len(own(piece))
        assert body[piece.offset : end] == own(piece) and own(piece).strip()
        assert len(own(piece)) <= 15 * words and "\f" not in own(piece)
        assert piece.page == (body.count("\f", 0, piece.offset) + 1 if "\f" in body else None)
    assert not WORD.search(body[end:])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(BODIES, st.randoms(use_true_random=False), st.integers(0, 3000))
def test_joined_passages_are_the_bodys_own_text_and_keep_to_the_budget(body, chance, budget):
    ranked = [("key", piece) for piece in split(body, 16)]
    chance.shuffle(ranked)
    joined = fit_to_budget(ranked, budget).get("key", [])
    assert sum(len(piece.text) for piece in joined) <= budget
    assert all(body.startswith(own(piece), piece.offset) for piece in joined)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_work_grows_linearly(shape):
    """Counted in calls, which do not depend on the machine. `bench` times the same shapes at 5 MB."""

    def calls(length):
        body = SHAPES[shape](length)
        with cProfile.Profile() as profile:
            assert split(body)
        return pstats.Stats(profile).total_calls

    assert calls(120_000) < 4.4 * calls(30_000)


def test_a_passage_has_one_section_with_its_path_and_anchor():
    body = (
        "Preface.\n\n# Guide\n\n## Set `up` [it](x.md)!\n\nFirst.\n\n```sh\n# not a heading\n```\n\n"
        "### Logs {#own-id}\n\nSecond.\n\nLogs\n----\nThird.\n\n## Logs\n\nFourth.\n\n"
        "## __init__ & snake_case\n5"
    )
    assert [(piece.heading, piece.anchor, piece.text[-7:]) for piece in split(body)] == [
        (None, None, "reface."),
        ("Guide > Set up it!", "set-up-it", "ing\n```"),
        ("Guide > Set up it! > Logs", "own-id", "Second."),
        ("Guide > Logs", "logs", "\nThird."),
        ("Guide > Logs", "logs-1", "Fourth."),
        ("Guide > init & snake_case", "init--snake_case", "_case\n5"),
    ]


def test_a_heading_may_be_typed_with_no_break_spaces():
    [piece] = split("##\xa0Disk\xa0full\n\nRaise the size.")
    assert (piece.heading, piece.anchor) == ("Disk full", "disk-full")


def test_paragraphs_are_cut_apart_before_sentences_are():
    paragraphs = [sentences(3 + n % 6, f"pod{n}") for n in range(30)]
    pieces = split("\n\n".join(paragraphs))
    assert all(any(paragraph in piece.text for piece in pieces) for paragraph in paragraphs)


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        (sentences(60), "fails."),
        (sentences(60).replace("when ", "when\n"), "fails."),
        (sentences(60).lower().replace(".", " ."), "fails ."),
        ("".join(f"倒排索引把第{n}个词映射到包含它的文档。" for n in range(60)), "文档。"),
        (" ".join(f"यह वाक्य संख्या {n} है और यहाँ समाप्त होता है।" for n in range(60)), "है।"),
    ],
    ids=["plain", "wrapped", "lower case", "Chinese", "Hindi"],
)
def test_a_long_paragraph_is_cut_between_sentences(text, stop):
    pieces = split(text)
    assert len(pieces) > 4 and all(piece.text.endswith(stop) for piece in pieces)


def test_a_list_is_cut_between_its_items_and_comes_with_its_introduction():
    items = [f"{n}. {sentences(2, 'step')}\n   - and a detail" for n in range(1, 20)]
    pieces = split(f"{sentences(9)} Do these in turn:\n\n" + "\n".join(items))
    assert all(any(item in piece.text for piece in pieces) for item in items)
    assert any(f"Do these in turn:\n\n{items[0]}" in piece.text for piece in pieces)


def test_each_piece_of_a_table_has_its_header_and_whole_rows():
    header, rows = "| Name | Port |\n|---|---|\n", [f"| service {n} | {8000 + n} |" for n in range(100)]
    first, *rest = split("These are the ports.\n\n" + header + "\n".join(rows))
    assert first.text.startswith(f"These are the ports.\n\n{header}{rows[0]}")
    assert len(rest) > 3 and all(piece.text.startswith(header) for piece in rest)
    assert [row for piece in [first, *rest] for row in piece.text.split("\n") if "service" in row] == rows


@pytest.mark.parametrize(("before", "margin"), [("", ""), ("1. Step\n\n", "   "), ("!!! note\n\n", "    ")])
def test_each_piece_of_a_code_block_is_fenced(before, margin):
    lines = ["Apply this:", "", "```yaml", *(f"key{n}: value {n}" for n in range(150)), "```"]
    pieces = split(before + "\n".join(margin + line for line in lines))
    assert len(pieces) > 3 and "Apply this:" in pieces[0].text
    for piece in pieces:
        assert f"{margin}```yaml\n{margin}key" in piece.text and piece.text.endswith(f"\n{margin}```")


def test_headings_are_embedded_and_link_targets_are_not():
    body = '# Guide\n\n## Backups\n\nSee [the plan](https://a.example/x_(y) "Plan") and [this][1].\n\n[1]: https://b.example'
    [piece] = split(body)
    text = embedded_passage("passage: ", "Guide", piece)
    assert text.startswith("passage: Guide\nBackups\n") and "See [the plan] and [this]" in text
    assert "example" not in text and "https://a.example" in piece.text


@pytest.mark.parametrize("between", ["\n\n", "\n", " "], ids=["paragraphs", "lines", "one line"])
def test_an_edit_changes_at_most_five_passages_wherever_it_is(between):
    articles = " ".join(
        path.read_text().partition("\n\n")[2] for path in sorted(ROOT.glob("examples/articles/*"))
    )
    parts, chance = [f"{part}." for part in " ".join(articles.split()).split(". ")][:150], random.Random(1)
    before = {piece.text for piece in split(between.join(parts))}
    for _ in range(60):
        at = chance.randrange(len(parts))
        edited = [
            *parts[:at],
            f"Sentence {at} is new, and {'quite ' * chance.randrange(20)}long.",
            *parts[at:],
        ]
        assert 1 <= len({piece.text for piece in split(between.join(edited))} - before) <= 5
