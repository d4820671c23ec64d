"""A test collection of questions, each with the quotations that answer it, and its measure."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from hybridrag.errors import InvalidInput
from hybridrag_cli.inputs.lines import find, numbered_lines

FILE = "questions.jsonl"


class Question(BaseModel, coerce_numbers_to_str=True):
    """One line of the file."""

    question: str = Field(pattern=r"\S")
    id: str
    """Of the document that holds the evidence."""
    evidence: list[str]

    def recall(self, hits: list[dict[str, Any]], characters: int) -> float:
        """The share of the evidence's word triples in those first passages that fit in `characters`."""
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


def read(folder: Path) -> list[Question]:
    file, questions = find(folder, FILE), []
    for number, line in numbered_lines(file):
        try:
            questions.append(Question.model_validate_json(line))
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
