"""Lists the documents that hold a text, as grep would. The index narrows them down, and the rest are read."""

import re
from collections.abc import Iterator
from itertools import islice
from unicodedata import normalize

from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter
from hybridrag.index.cursors import Cursor, cursor_after, in_order
from hybridrag.index.layout import Meta
from hybridrag.index.literal import FIRST_LITERAL_FORMAT
from hybridrag.index.reader import IndexReader, check_limit
from hybridrag.index.stored import SUMMARY_FIELDS, as_text, summary_fields
from hybridrag.opensearch.replies import SearchHit
from hybridrag.passages.words import BIGRAM_RUN
from hybridrag.records import DocumentList, ListedDocument, MatchingLine
from hybridrag.search.keywords import DOCUMENT, literal, match
from hybridrag.values import Json

LONGEST_TEXT = 1000
MOST_READ = 10_000
MOST_LINES = 10
AROUND = 100
"""How much of a long line is shown on each side of a match, in characters."""
PIECES = 4
# It starts at a consonant, since how a vowel is indexed depends on the letter before it.
_PIECE = re.compile(
    "[0-9]{2,40}|[b-df-hj-np-tv-xz\u03b1-\u03c9\u0430-\u044f][a-z\u00df-\u00f6\u00f8-\u017f\u03ac-\u03ce\u0430-\u045f]{1,39}"
)


async def containing(
    index: IndexReader, text: str, where: Filter | None, limit: int, cursor: str
) -> DocumentList:
    """The first page reads every candidate, for the total. Its cursor carries that to the other pages."""
    check_limit(limit)
    pattern, after = _pattern(text), Cursor.read(cursor)
    candidates = await _candidates(index, text, where, after)
    documents: list[ListedDocument] = []
    found, last = 0, None
    async for key, record in index.records(list(candidates), ["body", *SUMMARY_FIELDS]):
        summary, body = summary_fields(key, record), normalize("NFC", as_text(record.get("body")))
        if not (pattern.search(body) or pattern.search(summary["title"])):
            continue
        if (found := found + 1) <= limit:
            lines = _lines(pattern, body)
            shown = list(islice(lines, MOST_LINES))
            documents.append(ListedDocument(**summary, lines=shown, more_lines=any(lines)))
            last = candidates[key]
        elif after:
            break
    total = after.total if after else found
    following = cursor_after(last, total) if last and found > limit else None
    return DocumentList(documents=documents, total=total, next_cursor=following)


def _pattern(text: str) -> re.Pattern[str]:
    """Matches the text in any case, however it is wrapped, and with or without Markdown's escapes."""
    if not text.strip() or len(text) > LONGEST_TEXT or re.search("[\ud800-\udfff]", text):
        raise InvalidInput(
            f"contains takes a text of 1 to {LONGEST_TEXT:,} characters, not all of them spaces."
        )
    words = (
        "".join(letter if letter.isalnum() else rf"\\?{re.escape(letter)}" for letter in word)
        for word in normalize("NFC", text).split()
    )
    before, after = r"(?<!\S)" if text[0].isspace() else "", r"(?!\S)" if text[-1].isspace() else ""
    return re.compile(before + r"\s+".join(words) + after, re.IGNORECASE)


async def _candidates(
    index: IndexReader, text: str, where: Filter | None, after: Cursor | None
) -> dict[str, SearchHit]:
    """The documents that may hold the text, by key and in order."""
    clauses = [*index.filters(where), *_clues(await index.meta(), normalize("NFC", text))]
    body = {
        "size": MOST_READ,
        "query": {"bool": {"filter": clauses}},
        "_source": False,
        "track_total_hits": True,
    }
    found = (await index.query(body | in_order(after)))["hits"]
    if (count := found["total"]["value"]) > MOST_READ:
        raise InvalidInput(
            f"{count:,} documents would have to be read for this text; the limit is {MOST_READ:,}. "
            "Give a longer text, or narrow the list by source, path or metadata."
        )
    return {hit["_id"]: hit for hit in found["hits"]}


def _clues(meta: Meta, text: str) -> list[Json]:
    """Clauses that every document with the text matches, even if the text starts or ends within a word."""
    if meta.format < FIRST_LITERAL_FORMAT:
        return []
    fields = literal(meta, *DOCUMENT)
    longest = sorted(_PIECE.findall(text.lower()), key=len, reverse=True)[:PIECES]
    clues: list[Json] = [{"query_string": {"query": f"*{piece}*", "fields": fields}} for piece in longest]
    return clues + [match(run[:20], fields, type="phrase") for run in BIGRAM_RUN.findall(text)[:PIECES]]


def _lines(pattern: re.Pattern[str], body: str) -> Iterator[MatchingLine]:
    number, counted, position = 1, 0, 0
    while found := pattern.search(body, position):
        start = body.rfind("\n", 0, found.start()) + 1
        number, counted = number + body.count("\n", counted, start), start
        end = body.find("\n", found.end())
        position = len(body) if end < 0 else end
        start = max(start, found.start() - AROUND)
        yield MatchingLine(line=number, offset=start, text=body[start : min(position, found.end() + AROUND)])
