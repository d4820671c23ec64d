"""Which answers pass the check, and with which quotes."""

import random

import pytest

from hybridrag.answers.check import Unsupported, check
from hybridrag.answers.citations import citations_of
from hybridrag.answers.question import Question
from hybridrag.answers.statements import statements_of
from hybridrag.records import Hit

DOCUMENTS = {
    "Backups": "Backups run every night. They are retained for 30 days.\n"
    "A restore takes about four hours, e.g. for 1,200 GB. Backups are not encrypted.",
    "Limits": "The setting max_body limits a request. Its default is 10MB. "
    "The setting max_wait limits the queue, and its default is 45 seconds.",
    "Plans": "| Plan | Price | Seats |\n|---|---|---|\n| Starter | $8 | 3 |\n| Business | $32 | 50 |",
    "Tokens": "A token can be rotated at any time. Delete its Secret, and the operator makes a new one.\n\n"
    "To list the tokens, run:\n\n```sh\nvault list --all\n```",
    "Errors": "The log shows connection refused on port 5432. Start the database, then retry.",
    "Ferry": "The ferry was built by Nordwerft in 1998. The kiosk on the ferry is red.",
    "図書館": "図書館は九時に開きます。駐車場は無料です。",
}
LIBRARY = [
    statement
    for title, text in DOCUMENTS.items()
    for statement in statements_of(Hit(id=title, key=title, title=title, score=1, passage=text, source="api"))
]


def quotes(question, answer):
    return [cited.quote for cited in citations_of(check(answer, Question(question, LIBRARY), LIBRARY))]


@pytest.mark.parametrize(
    ("question", "answer", "quote"),
    [
        ("How often do backups run?", "Every night [1].", "Backups run every night."),
        ("How long do we keep backups?", "We keep backups for thirty days.", "retained for 30 days."),
        ("How long does a restore take?", "About 4 hours for 1200 GB.", "four hours, e.g. for 1,200 GB."),
        ("What is the default of max_body?", "10 MB.", "max_body limits a request. Its default is 10MB."),
        ("What is the price of the Business plan?", "$32.", "| Business | $32 | 50 |"),
        ("How do I rotate a token?", "Delete its Secret.", "at any time. Delete its Secret, and"),
        ("How do I list the tokens?", "Run `vault list --all`.", "run:\n\n```sh\nvault list --all"),
        ("How do I list the tokens?", "Launch `vault list --all`.", "vault list --all"),
        ("connection refused on port 5432", "Start the database.", "5432. Start the database, then retry."),
        ("Are backups encrypted?", "No.", "Backups are not encrypted."),
        ("Is the kiosk red?", "Yes, it is red.", "The kiosk on the ferry is red."),
        ("Is the kiosk green?", "No, the kiosk is red.", "The kiosk on the ferry is red."),
        ("Is the kiosk red or green?", "The kiosk is red.", "The kiosk on the ferry is red."),
        ("Who Built The Ferry?", "Nordwerft.", "The ferry was built by Nordwerft in 1998."),
        (
            "How do backups work?",
            "Backups work like this: they run every night, and are retained.",
            "night. They",
        ),
        ("図書館は何時に開きますか", "九時に開きます。", "図書館は九時に開きます。"),
    ],
)
def test_a_supported_answer_gets_its_quote(question, answer, quote):
    [found] = quotes(question, answer)
    assert quote in found


@pytest.mark.parametrize(
    ("question", "answer", "objection"),
    [
        ("How often do backups run?", "Backups run.", "only repeats the question"),
        ("connection refused on port 5432", "Connection refused on port 5432.", "only repeats the question"),
        ("connection refused on port 5432", "The error is: connection refused.", "only repeats the question"),
        ("How long are backups retained?", "They are retained for 90 days.", '"90"'),
        ("How long are backups retained?", "They are retained for 30 weeks.", '"weeks"'),
        ("How long does a restore take?", "A restore takes about five hours.", '"five"'),
        ("What is the default of max_body?", "The default is 45 seconds.", "another sentence fits"),
        (
            "What is the price of the Starter plan?",
            "The price is $32.",
            "another sentence fits",
        ),
        ("When was the ferry built?", "The ferry was built by Meyer in 1998.", '"Meyer"'),
        ("When was the ferry built?", "Meyer built it with Nordwerft in 1998.", '"Meyer"'),
        ("When was the Aurora built?", "In 1998.", '"Aurora"'),
        ("How often do backups run?", "Every night. They are stored abroad.", "no sentence"),
        ("How often do backups run?", "Backups run every night, and go abroad.", "no sentence"),
        ("How are backups protected?", "Backups are encrypted.", "the opposite"),
        ("When do backups run?", "Backups don't run at night.", "the opposite"),
        ("Are backups encrypted?", "Yes.", "no passage says yes"),
        ("Is the kiosk red?", "No.", "no passage says no"),
        ("Is the kiosk green?", "Yes, the kiosk is red.", "no passage says yes"),
        ("How many cars does the ferry take?", "The kiosk on the ferry is red.", "asks for a number"),
        ("Who owns the ferry?", "Nordwerft.", "too little of the question"),
        ("How do I list the tokens?", "Run `vault list --every`.", "every"),
        ("How do I list the tokens?", "Run vault list --all --force.", '"--force"'),
        ("What is the maximum of max_body?", "The maximum is 10 MB.", "the opposite"),
        ("Has the Starter plan seats?", "Yes, Starter has 50 seats.", '"Starter"|"50"'),
        ("connection refused on port 9000", "connection refused on port 5432", "only repeats the question"),
        ("When was the ferry built?", "Backups run every night.", "another sentence fits"),
    ],
)
def test_an_answer_that_the_documents_do_not_bear_out_fails(question, answer, objection):
    with pytest.raises(Unsupported, match=objection):
        quotes(question, answer)


def test_a_row_is_quoted_without_the_rows_above_it():
    assert quotes("What is the price of the Business plan?", "$32.") == ["| Business | $32 | 50 |"]


def test_each_part_of_an_answer_has_its_own_quote():
    assert quotes("How often do backups run, and who built the ferry?", "Every night, and Nordwerft.") == [
        "Backups run every night.",
        "The ferry was built by Nordwerft in 1998.",
    ]


def test_whatever_passes_has_exact_quotes_that_hold_its_numbers():
    chance, passed = random.Random(7), 0
    words = " ".join(DOCUMENTS.values()).split()
    for _ in range(400):
        start = chance.randrange(len(words))
        question, answer = " ".join(words[start : start + 3]), words[start : start + chance.randint(1, 9)]
        if chance.random() < 0.3:
            answer.insert(chance.randint(0, len(answer)), "77")
        try:
            found = quotes(question, " ".join(answer))
        except Unsupported:
            continue
        passed += 1
        assert "77" not in answer
        assert found and all(any(quote in text for text in DOCUMENTS.values()) for quote in found)
    assert passed > 50
