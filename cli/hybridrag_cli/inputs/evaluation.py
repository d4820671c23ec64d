"""The test collections that `hybridrag eval` reads: BEIR's layout, or questions with their evidence."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from hybridrag.errors import InvalidInput

QUESTIONS_FILE = "questions.jsonl"

Judgments = dict[str, dict[str, int]]
"""Relevance grades, by query id and then by document id."""


def read_beir(folder: Path, split: str) -> tuple[dict[str, str], Judgments]:
    """Returns a split's queries and judgments. BEIR keeps the queries of every split in one file."""
    single = ["qrels.tsv"] if split == "test" else []
    judgments = _judgments(_find(folder, f"qrels/{split}.tsv", *single))
    file = _find(folder, "queries.jsonl")
    queries = _queries(file)
    if missing := [id for id in judgments if not queries.get(id, "").strip()]:
        raise InvalidInput(
            f"{file} has no text for {len(missing)} of the judged queries, such as {missing[0]!r}."
        )
    return {id: queries[id] for id in judgments}, judgments


def _queries(file: Path) -> dict[str, str]:
    queries = {}
    for number, line in _numbered_lines(file):
        try:
            query = json.loads(line)
            queries[str(query["_id"])] = str(query["text"])
        except (ValueError, KeyError, TypeError):
            raise InvalidInput(
                f'{file}, line {number}: expected a JSON object with "_id" and "text".'
            ) from None
    return queries


def _judgments(file: Path) -> Judgments:
    judgments: Judgments = {}
    for number, line in _numbered_lines(file):
        try:
            query, document, score = line.rstrip("\n").split("\t")
            if number > 1 or not score.strip().isalpha():
                judgments.setdefault(query, {})[document] = int(score)
        except ValueError:
            raise InvalidInput(
                f"{file}, line {number}: expected query-id, corpus-id and a whole score, with tabs between."
            ) from None
    if not judgments:
        raise InvalidInput(f"{file} holds no judgments.")
    return judgments


class LabelledQuestion(BaseModel, coerce_numbers_to_str=True):
    """A line of questions.jsonl: a question, and the quotations that answer it."""

    question: str = Field(pattern=r"\S")
    id: str
    """The id of the document that holds the evidence."""
    evidence: list[str]
    also: list[str] = []
    """Other phrasings of the question."""

    def recall(self, hits: list[dict[str, Any]], characters: int) -> float:
        """Returns the share of the evidence's word triples that the hits' first `characters` hold."""
        held: set[tuple[str, ...]] = set()
        for id, text in ((hit["id"], passage["text"]) for hit in hits for passage in hit["passages"]):
            if (characters := characters - len(text)) < 0:
                break
            if id == self.id:
                held |= _triples(text)
        return len(self.triples & held) / len(self.triples)

    @property
    def triples(self) -> set[tuple[str, ...]]:
        return {triple for quotation in self.evidence for triple in _triples(quotation)}


def read_questions(folder: Path) -> list[LabelledQuestion]:
    file, questions = _find(folder, QUESTIONS_FILE), []
    for number, line in _numbered_lines(file):
        try:
            questions.append(LabelledQuestion.model_validate_json(line))
        except ValidationError:
            raise InvalidInput(
                f'{file}, line {number}: expected a JSON object with "question", "id" and a list "evidence".'
            ) from None
        if not questions[-1].triples:
            raise InvalidInput(
                f"{file}, line {number}: the evidence needs a quotation of three words or more."
            )
    if not questions:
        raise InvalidInput(f"{file} holds no questions.")
    return questions


def _triples(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"[^\W_]+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def _find(folder: Path, *names: str) -> Path:
    for file in (folder / f"{name}{suffix}" for name in names for suffix in ("", ".gz")):
        if file.is_file():
            return file
    raise InvalidInput(
        f"{folder} has no {' or '.join(names)}. Name a folder in BEIR's layout, or one with questions.jsonl."
    )


def _numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except UnicodeError:
        raise InvalidInput(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, EOFError) as error:
        raise InvalidInput(f"{file} cannot be read: {error}.") from None
