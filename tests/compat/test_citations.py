"""The released `cite`, which corrects a model's citations."""

import pytest

from hybridrag.answers.citations import cite
from hybridrag.answers.replies import JSON
from testkit.double.scripted import reply
from tests.hybridrag.answers.test_prompts_and_replies import hit


def test_a_citation_moves_to_the_passage_that_holds_the_answer():
    excerpts = [hit("A flush commits the segments."), hit("A refresh makes documents visible.")]
    wrong = JSON.read(reply("A flush commits the segments.", [2]), 2)
    assert cite(wrong, "What does a flush do?", excerpts)[1] == excerpts[:1]
    translated = JSON.read(reply("Es macht Dokumente sichtbar.", [2]), 2)
    assert cite(translated, "Was tut ein Refresh?", excerpts)[1] == excerpts[1:]


@pytest.mark.parametrize(
    ("question", "text", "cited"),
    [
        ("What does a flush commit?", "It commits segments.", True),
        ("What does a flush commit?", "It commits the translog.", False),
        ("Who invented the flush?", "Lucene.", False),
        ("What does a flush commit?", "The passages do not say.", False),
    ],
)
def test_an_uncited_answer_stands_only_if_one_passage_bears_it_out(question, text, cited):
    excerpts = [
        hit("Passages do not say much."),
        hit("In Lucene a flush commits segments. Passages do not say."),
    ]
    assert cite(JSON.read(reply(text, []), 2), question, excerpts)[1] == excerpts[1:] * cited
