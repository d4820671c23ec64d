"""What `hybrid_search` leaves out of its reply."""

import pytest

from hybridrag.records import Excerpt, Hit, Results
from hybridrag_mcp.tools.search_reply import reply_of

BEST = "The kettle is descaled on Fridays."
TEXT = f"The kitchen is on the very top floor. {BEST} Mugs go in the dishwasher, and never in the sink."


def hit(*passages):
    excerpts = [Excerpt(text=text, heading="", offset=0) for text in passages]
    return Hit(id="a", title="A", source="s", score=1.23456789, passage=TEXT, passages=excerpts)


def test_a_passage_is_given_whole_only_once_and_nothing_is_null():
    reply = reply_of(Results(hits=[hit(f"{TEXT} More."), hit("Another."), hit()]), "descale the kettle")
    assert [one["passage"] for one in reply["hits"]] == [BEST] * 3
    assert reply["hits"][0]["passages"] == [{"text": f"{TEXT} More.", "heading": "", "offset": 0}]
    assert reply["hits"][2] == {
        "id": "a",
        "title": "A",
        "source": "s",
        "score": 1.235,
        "passage": BEST,
        "passages": [],
    }
    assert list(reply) == ["hits", "weak", "keyword_only", "unfinished"]


def test_the_sentence_is_that_of_a_corrected_word_and_with_no_budget_the_passage_is_whole():
    results = Results(hits=[hit("Another.")], searched_instead={"ketle": ["kettle"]})
    assert reply_of(results, "ketle")["hits"][0]["passage"] == BEST
    assert reply_of(Results(hits=[hit()]), "kettle")["hits"][0]["passage"] == TEXT


@pytest.mark.parametrize(
    ("query", "sentence"),
    [
        ("max_map_count", "sysctl vm.max\\_map\\_count=262144"),
        ("Mueller", "Ask Müller for access."),
        ("v1.19", "## Release 1.19.1"),
        ("密码", "请更换密码。"),
    ],
)
def test_the_sentence_has_the_word_however_that_is_written(query, sentence):
    found = hit("Another.").model_copy(update={"passage": f"{TEXT}\n\n{sentence}\n\nThe end."})
    assert reply_of(Results(hits=[found]), query)["hits"][0]["passage"] == sentence
