"""An answer from an outdated page, or from one of several that disagree, is not complete."""

import pytest

from hybridrag.answers import answer
from hybridrag.answers.disagreement import disagreeing
from hybridrag.answers.question import Question
from hybridrag.answers.statements import statements_of
from hybridrag.filters import Filter
from hybridrag.records import Document, Hit
from testkit.double.scripted import reply

QUESTION = "What is the daily meal allowance?"


def page(id, amount, updated, **fields):
    return Document(
        id=id, title="Meals", body=f"The daily meal allowance is {amount}.", updated=updated, **fields
    )


async def test_an_outdated_page_is_read_only_if_no_current_one_comes_first(make_client, models):
    client = await make_client(**models.spec)
    await client.collection().write(
        [page("old", "$50", "2019-03-01", outdated=True), page("new", "$85", None)]
    )
    models.script = [reply("It is $85.")]
    result = await answer(client, QUESTION)
    assert (result.answer, result.complete) == ("It is $85.", True) and "$50" not in models.prompts[0]

    models.script = [reply("It is $50.")]
    result = await answer(client, QUESTION, where=Filter(path="old"))
    assert (result.complete, result.ending, result.citations[0].outdated) == (False, "outdated", True)
    assert result.answer == (
        "This comes from an outdated page, and may no longer hold (`old`, last updated 2019-03-01). "
        "It is $50."
    )


async def test_current_pages_that_disagree_are_both_given_with_their_dates(make_client, models):
    client = await make_client(**models.spec)
    await client.collection().write(
        [page("sales", "$70", "2024-05-01"), page("finance", "$85", "2026-01-10")]
    )
    models.script = [reply("It is $70.")]
    result = await answer(client, QUESTION)
    assert (result.complete, result.ending, result.quoted) == (False, "disagreement", True)
    assert result.answer == (
        "The documents give different answers:\n\n"
        "[1] `finance`, last updated 2026-01-10\n> The daily meal allowance is $85.\n\n"
        "[2] `sales`, last updated 2024-05-01\n> The daily meal allowance is $70."
    )


MEALS = (QUESTION, "It is $85.", "The daily meal allowance is $85.")
BOOKS = ("What is the book budget?", "It is 50 euros.", "The book budget is 50 euros a month.")
OWNER = ("Who approves travel?", "Finance does.", "All travel is approved by Finance.")
DOGS = ("Are dogs allowed in the office?", "Yes.", "Dogs are allowed in the office.")
NOTICE = (
    "How many days of notice does Acme get?",
    "It gets 30 days.",
    "The customer gets 30 days of notice.",
)


@pytest.mark.parametrize(
    ("case", "other", "disagrees"),
    [
        (MEALS, "Staff get a daily meal allowance of $70 when they travel.", True),
        (MEALS, "The daily meal allowance is $85, and covers 3 meals.", False),
        (MEALS, "The daily hotel allowance is $200.", False),
        (MEALS, "Claim the daily meal allowance within 30 days.", False),
        (MEALS, "The daily meal allowance is $85. Until 2023 the daily meal allowance was $50.", False),
        (BOOKS, "The book budget is 50 euros a year.", True),
        (MEALS, "Until 2022 the daily meal allowance was $50.", False),
        (BOOKS, "The book budget is €50.", False),
        (("How long is lunch?", "1 hour.", "Lunch is 1 hour long."), "Lunch is 60 minutes long.", False),
        (OWNER, "All travel is approved by Legal.", True),
        (OWNER, "Travel that is approved can be booked with Contoso or by phone.", False),
        (DOGS, "Dogs are not allowed in the office.", True),
        (DOGS, "Dogs are allowed in the office.", False),
        (NOTICE, "The customer gets 90 days of notice.", False),
    ],
)
def test_a_page_disagrees_only_if_it_says_otherwise_of_the_same_thing(case, other, disagrees):
    question, said, sentence = case
    ours, theirs = (
        statements_of(Hit(id=id, key=id, title="", source="docs", score=1, passage=text))
        for id, text in [("acme.md", sentence), ("birch.md", other)]
    )
    assert bool(disagreeing(said, Question(question, ours + theirs), ours)) == disagrees
