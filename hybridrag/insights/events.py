"""How a search or a question is stored."""

import time
import unicodedata
from dataclasses import dataclass
from typing import Literal

from hybridrag.runtime.config import Config
from hybridrag.spec import seconds
from hybridrag.values import Json, fingerprint

LONGEST_TEXT = 500

Kind = Literal["search", "question"]
Outcome = Literal["found", "answered", "nothing_close", "unanswered", "keyword_only", "unfinished", "failed"]
MISSES: tuple[Outcome, ...] = ("nothing_close", "unanswered")
SUCCESSES: tuple[Outcome, ...] = ("found", "answered")
"""Outcomes in neither list say something about the stack, and nothing about the documents."""

INDEX_BODY: Json = {
    "settings": {
        "index.number_of_shards": 1,
        # A crash may cost the last seconds of records, but no batch waits for the disk.
        "index.translog.durability": "async",
    },
    "mappings": {
        "dynamic": False,
        "properties": {
            "time": {"type": "date", "format": "epoch_millis"},
            **{name: {"type": "keyword"} for name in ("kind", "index", "outcome", "group")},
        },
    },
}


def insights_alias(config: Config) -> str:
    """Names the alias of the events. Write with `require_alias`, or OpenSearch creates an unmapped index."""
    return config.alias("_insights")


def oldest_kept(keep: str) -> int:
    """Gives the time of the oldest event to keep, in milliseconds, as `time` is stored."""
    return int(1000 * (time.time() - seconds(keep)))


@dataclass
class Event:
    """One search or question."""

    kind: Kind
    index: str
    text: str
    narrowed: bool = False
    """Whether a filter or the caller's rights hid some documents from it."""
    outcome: Outcome = "failed"

    def record(self) -> Json:
        text = " ".join(self.text[:LONGEST_TEXT].split())
        wording = unicodedata.normalize("NFKC", text).casefold().rstrip("?!. ")
        group = fingerprint(self.kind, self.index, wording)
        return vars(self) | {"text": text, "time": int(1000 * time.time()), "group": group}
