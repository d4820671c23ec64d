"""Finds what to search for in place of a word or a phrase that no document has.

Every query here has the search's filters. OpenSearch's suggesters ignore filters, so they would offer words
from documents that the caller may not read.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cache

from opensearchpy import TransportError

from hybridrag.filters import any_of
from hybridrag.index.layout import SHOWN_TITLE, Meta
from hybridrag.index.reader import IndexReader
from hybridrag.opensearch.replies import SearchReply
from hybridrag.passages.words import BIGRAM_SCRIPTS, FILLER, plain
from hybridrag.search.keywords import (
    PASSAGE,
    best_passage,
    holds_phrase,
    holds_word,
    literal,
    match,
    stemmed,
)
from hybridrag.search.query import QUOTED, Query
from hybridrag.values import Json

MOST_WORDS, MOST_UNKNOWN = 24, 3
"""A longer query, or one with more unknown words, is a paste or is on another subject."""
LONGEST = 40
SURE = 7
"""In letters. A shorter word is near many others, so it is replaced only in a query of few words, and only
by a word that stands beside another of them."""
FEW_WORDS = 3
TWO_EDITS = 8
OTHER_PART = 4
"""A compound has at least this many letters before or after the word."""
SUGGESTIONS = 3
SENTENCE = 3
"""With this many words outside its quotation marks, a query may be a pasted message that merely has some."""

_PHRASES = "the phrases"
_WORD = re.compile(rf"[^\W_{BIGRAM_SCRIPTS}]+")
_CAMEL = re.compile("[a-z][A-Z]")
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")


async def respelled(index: IndexReader, meta: Meta, query: Query, filters: list[Json]) -> Query:
    """Replaces the words that no document has, where a document has one like them."""
    unquoted = _WORD.findall(QUOTED.sub(" ", query.text))
    words = list(dict.fromkeys(word for word in unquoted if not FILLER.fullmatch(word.lower())))
    shortest = 4 if len(words) == 1 else 5 if len(words) <= FEW_WORDS else SURE
    doubtful = [word for word in words if shortest <= len(word) <= LONGEST and not word.isdigit()]
    tests = {word: holds_word(meta, word) for word in doubtful if len(words) <= MOST_WORDS}
    if query.phrases and len(unquoted) >= SENTENCE:
        tests[_PHRASES] = {"bool": {"filter": [holds_phrase(meta, phrase) for phrase in query.phrases]}}
    unmatched = await _unmatched(index, tests, filters)
    phrases = () if _PHRASES in unmatched else query.phrases
    instead = {f'"{phrase}"': [phrase] for phrase in query.phrases if not phrases}
    if 0 < len(unknown := [word for word in doubtful if word in unmatched]) <= MOST_UNKNOWN:
        # A cluster may forbid these queries as too expensive.
        with suppress(TransportError):
            instead |= await _suggestions(index, meta, unknown, words, filters)
    text = _WORD.sub(lambda word: " ".join(instead.get(word[0], [word[0]])), query.text)
    return replace(query, text=text, phrases=phrases, instead=instead)


async def _unmatched(index: IndexReader, tests: dict[str, Json], filters: list[Json]) -> set[str]:
    queries = ({"bool": {"filter": [*filters, test]}} for test in tests.values())
    replies = await index.queries([{"size": 0, "terminate_after": 1, "query": query} for query in queries])
    return {name for name, reply in zip(tests, replies, strict=True) if not reply["hits"]["total"]["value"]}


async def _suggestions(
    index: IndexReader, meta: Meta, unknown: list[str], words: list[str], filters: list[Json]
) -> dict[str, list[str]]:
    searches = [
        _search(meta, pattern, " ".join(other for other in words if other != word), len(word) < SURE, filters)
        for word in unknown
        for pattern in (_joined_or_apart(word), _misspelt(word))
    ]
    found = [list(_texts(reply)) for reply in await index.queries(searches)]
    suggestions = {
        word: _written_apart(word, exact) or _compounds(word, exact) or _closest(word, near)
        for word, exact, near in zip(unknown, found[::2], found[1::2], strict=True)
    }
    return {word: others for word, others in suggestions.items() if others}


def _joined_or_apart(word: str) -> str:
    """A pattern for the word within a longer one, or written as several. It has only letters and digits."""
    apart = [f"{word[:at]} {word[at:]}" for at in range(2, len(word) - 1)] + [" ".join(_HUMP.findall(word))]
    within = [f"*{word}*"] if word.isalpha() else []
    return " ".join([*within, *(f'"{words}"' for words in apart)])


def _misspelt(word: str) -> str:
    """A name with digits or in capitals is not corrected: one that is nearly the same means another thing."""
    if not word.isalpha() or word.isupper() or len(word) < 5:
        return ""
    return f"{word}~{2 if len(word) >= TWO_EDITS else 1}"


def _search(meta: Meta, pattern: str, context: str, needs_context: bool, filters: list[Json]) -> Json:
    """Finds passages, titles and paths that match the pattern. Those with the other words come first."""

    def matching(*names: str) -> Json:
        options = {"query": pattern, "fields": literal(meta, *names), "fuzzy_prefix_length": 1}
        return {"query_string": options}

    others = [match(context, stemmed(meta, *PASSAGE))] if context else []
    passage = {
        "must": matching("passages.text"),
        "should": others,
        "minimum_should_match": int(needs_context and bool(others)),
    }
    shown = {"size": 1, "_source": False, "stored_fields": ["passages.text"]}
    anywhere = any_of(best_passage({"bool": passage}, inner_hits=shown), matching("title", "path"))
    query = {"bool": {"must": anywhere, "filter": filters}}
    return {
        "size": 2 * SUGGESTIONS,
        "query": query,
        "_source": False,
        "docvalue_fields": [SHOWN_TITLE, "path"],
    }


def _texts(reply: SearchReply) -> Iterator[str]:
    for hit in reply["hits"]["hits"]:
        passages = [one for inner in hit.get("inner_hits", {}).values() for one in inner["hits"]["hits"]]
        for found in (*passages, hit):
            yield from (str(text) for texts in found.get("fields", {}).values() for text in texts)


def _written_apart(word: str, texts: list[str]) -> list[str]:
    spread = r"[\W_]{0,3}".join(word)
    found = re.search(rf"(?<![^\W_]){spread}(?![^\W_])", "    ".join(texts), re.IGNORECASE)
    return [" ".join(found[0].replace("\\", "").split())] if found else []


def _compounds(word: str, texts: list[str]) -> list[str]:
    return [other for other in _words_of(texts).values() if _is_part(word, other)][:SUGGESTIONS]


def _is_part(word: str, other: str) -> bool:
    """Whether the word is a part of the other, and not some of its letters by chance."""
    before, has_it, after = plain(other).partition(plain(word))
    if not has_it:
        return False
    if _CAMEL.search(other):
        humps = {0, *(len(plain(other[: hump.start()])) for hump in _HUMP.finditer(other))}
        if len(before) not in humps:
            return False
        if any(0 < hump - len(before) < len(has_it) for hump in humps):
            return True
    is_name = other[0].isupper() and not _is_english(other)  # Or a German noun, as in "Urlaubsplan".
    if _is_english(word) and not is_name and not all(map(_is_english, filter(None, (before, after)))):
        return False
    return len(before) not in (1, 2) and max(len(before), len(after)) >= OTHER_PART


def _closest(word: str, texts: list[str]) -> list[str]:
    words = _words_of([*texts, *(hump for text in texts for hump in _HUMP.findall(text))])
    near = [words[key] for key in get_close_matches(plain(word), words, n=1, cutoff=0.8)]
    return near if near and not _is_english(word) else []


def _is_english(word: str) -> bool:
    """Nobody who asks for "bread" means "broad"."""
    return f" {word.lower()} " in _english_words()


@cache
def _english_words() -> str:
    """As one text, the list takes a twentieth of the memory."""
    from spellchecker import SpellChecker

    return f" {' '.join(SpellChecker(language='en'))} "


def _words_of(texts: list[str]) -> dict[str, str]:
    """Each word as it is first written, by its plain form."""
    words: dict[str, str] = {}
    for word in _WORD.findall(" ".join(texts)):
        words.setdefault(plain(word), word)
    return words
