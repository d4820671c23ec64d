"""Warnings that a search gives with its hits."""

from dataclasses import dataclass

WEAK = "Nothing found is close to the query, so the documents probably do not cover it."
FEW_WORDS = (
    "The documents have few of the query's words, and the embedding model does not read its language. "
    "Try other words, or English ones."
)
UNKNOWN_PHRASE = "No document that was searched has {}. Leave out the quotation marks to find near matches."
UNKNOWN_NAME = "No document that was searched has {}. These hits are only like it."
NO_WORDS = "A search ignores punctuation. To find this text, give it to list_documents as `contains`."
RESTORING = "The index is being restored from a backup, so documents are missing. Try again later."
KEYWORD_ONLY = "These hits are by keyword only. {}"
UNKNOWN_SOURCE = "No document has the source {!r}. cluster_health lists the sources."
UNKNOWN_KEY = "No document has the metadata key {!r}. get_document shows a document's keys."
UNKNOWN_VALUE = "No document has that value for the metadata key {!r}. A value must match exactly."
NO_DATES = "No document has a date, so updated_after and updated_before match none."
UNKNOWN_PATH = "No document has a path that starts with {!r}. list_documents shows the paths."


@dataclass(frozen=True)
class Backlog:
    """Documents that are stored, and still wait for vectors."""

    documents: int = 0
    seconds: float | None = None
    """The estimated time until they have them. None while nothing is being embedded."""

    @property
    def time_left(self) -> str | None:
        if self.seconds is None:
            return None
        minutes = round(self.seconds / 60)
        if minutes < 2:
            return "about a minute" if minutes else "under a minute"
        return f"about {minutes} minutes" if minutes < 100 else f"about {round(minutes / 60)} hours"

    def __str__(self) -> str:
        these = "1 document is" if self.documents == 1 else f"{self.documents:,} documents are"
        wait = f" That takes {self.time_left}." if self.time_left else ""
        return f"{these} still to be embedded, and until then found by keyword only.{wait}"
