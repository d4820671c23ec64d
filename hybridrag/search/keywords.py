"""The keyword half of a search: the clauses that match a query's words, stemmed and as written."""

import re
from itertools import islice

from hybridrag.filters import any_of
from hybridrag.index.layout import Meta
from hybridrag.index.literal import FIRST_LITERAL_FORMAT, LITERAL
from hybridrag.passages.words import FILLER, IDENTIFIER
from hybridrag.search.query import Query
from hybridrag.values import Json

MOST_STEMMED, MOST_LITERAL = 600, 70
"""OpenSearch refuses a query of more than 1,024 terms, counted over all its fields."""
LONGEST_WORD = 200
PASSAGE_DISCOUNT = 0.7
"""A word is rarer among passages than among documents, so a passage would outscore its own document."""
LITERAL_WEIGHT = 0.5
"""That of a word as it is written, or in a path. Its stem weighs 1."""
PAIR_WEIGHT, PHRASE_WEIGHT = 0.5, 3
"""Those of a short query's words in their order. Two words stand together more often by chance."""
CODE_WEIGHT, CODE_LOOK_UP_WEIGHT = 1.5, 4
"""Those of an identifier or a quoted phrase, in a long query and in a short one."""

DOCUMENT, PASSAGE = ("title", "body"), ("passages.text", "passages.heading")
_JOINER = re.compile(r"_|(?<!\d)\.|\.(?!\d)")
_PROSE = re.compile(r"[^\W_]+(?:[-/][^\W_]+)*")
"""Such identifiers as mRNA and IL-2 are also everyday words of their field."""
_TERM = re.compile(r"[^\W_\u0e00-\U0010ffff]+|[\u0e00-\u1fff\u2070-\u2fff\u3005\u3021-\U0010ffff]")


def best_passage(query: Json, **options: object) -> Json:
    return {"nested": {"path": "passages", "score_mode": "max", "query": query} | options}


def stemmed(meta: Meta, *names: str) -> list[str]:
    """These fields, in each of the index's languages."""
    _, *others = dict.fromkeys(meta.languages)
    return [variant for name in names for variant in (name, *(f"{name}.{other}" for other in others))]


def literal(meta: Meta, *names: str) -> list[str]:
    """These fields' literal sub-fields. An index that is still to be migrated has none."""
    return [f"{name}.{LITERAL}" if meta.format >= FIRST_LITERAL_FORMAT else name for name in names]


def match(text: str, fields: list[str], **options: object) -> Json:
    return {"multi_match": {"query": text, "fields": fields} | options}


def by_keyword(meta: Meta, query: Query) -> Json:
    """Scores a document by BM25, or by that of its best passage where its length would bury a match."""
    passage = best_passage(in_fields(meta, query, "passages.text"), boost=PASSAGE_DISCOUNT)
    text = {"dis_max": {"queries": [in_fields(meta, query, *DOCUMENT), passage]}}
    path = literal(meta, "path")
    name = [match(_unstemmed(query.words), path, boost=LITERAL_WEIGHT), *_exactly(query, path, is_name=True)]
    if query.is_look_up:
        name.append({"term": {"id": {"value": query.text.strip(), "boost": CODE_LOOK_UP_WEIGHT}}})
    return any_of(text, *name)


def in_fields(meta: Meta, query: Query, *names: str) -> Json:
    """Scores these fields for the query's words."""
    words, fields = _shortened(query.words, MOST_STEMMED // (3 * len(meta.languages))), literal(meta, *names)
    return any_of(
        match(words, stemmed(meta, *names), tie_breaker=0.5),
        match(_unstemmed(query.words), fields, tie_breaker=0.5, boost=LITERAL_WEIGHT),
        *_exactly(query, fields),
    )


def _exactly(query: Query, fields: list[str], *, is_name: bool = False) -> list[Json]:
    """Favours the very words of the query, in their order."""
    weight = CODE_LOOK_UP_WEIGHT if query.is_look_up else CODE_WEIGHT
    clauses = [
        match(
            text,
            fields,
            type="phrase",
            boost=weight / 3 if _PROSE.fullmatch(text) and not query.is_look_up else weight,
        )
        for text in query.codes
    ]
    clauses += [match(text, fields, type="phrase", boost=weight) for text in query.phrases]
    if query.is_look_up and (words := count_terms(query.text)) > 1:
        boost = PAIR_WEIGHT if words == 2 and not is_name else PHRASE_WEIGHT
        clauses.append(match(query.text, fields, type="phrase", boost=boost))
    return clauses


def holds_phrase(meta: Meta, phrase: str) -> Json:
    """Matches the documents that have these words in this order, whatever their case and punctuation."""
    in_passage = best_passage(match(phrase, literal(meta, "passages.text"), type="phrase"))
    return any_of(match(phrase, literal(meta, *DOCUMENT, "path"), type="phrase"), in_passage)


def holds_code(meta: Meta, query: Query) -> Json:
    """Matches the documents that have one of the query's identifiers, whatever joins its parts."""
    spellings = dict.fromkeys(text for code in query.codes for text in (code, _JOINER.sub(" ", code)))
    return any_of({"terms": {"id": query.codes}}, *(holds_phrase(meta, text) for text in spellings))


def holds_word(meta: Meta, word: str) -> Json:
    """Matches the documents that have this word in any form."""
    return match(word, [*stemmed(meta, *DOCUMENT), *literal(meta, *DOCUMENT, "path")])


def count_terms(text: str) -> int:
    """No analyzer makes more terms of a text than this."""
    return len(_TERM.findall(text))


def _shortened(text: str, limit: int) -> str:
    """Keeps the words most likely to be rare: identifiers, then the longest."""
    if count_terms(text) <= limit:
        return text
    words = (word[:LONGEST_WORD] for word in text.split())
    text = " ".join(sorted(dict.fromkeys(words), key=lambda word: (not IDENTIFIER.search(word), -len(word))))
    return text[: max((term.end() for term in islice(_TERM.finditer(text), limit)), default=0)]


def _unstemmed(text: str) -> str:
    """The words for the literal fields. Those drop no stop word, so this does."""
    words = _JOINER.sub(" ", text).split()
    return _shortened(" ".join([word for word in words if not is_stop_word(word)] or words), MOST_LITERAL)


def is_stop_word(word: str) -> bool:
    """In capitals, such a word is a name: IT."""
    return bool(FILLER.fullmatch(word.lower())) and not (len(word) > 1 and word.isupper())
