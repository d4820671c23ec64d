"""A test collection in BEIR's layout: queries, and judgments of which documents answer them."""

import json
from pathlib import Path

from hybridrag.errors import InvalidInput
from hybridrag_cli.inputs.lines import find, numbered_lines

Judgments = dict[str, dict[str, int]]
"""Grades by query and document."""


def read(folder: Path, split: str) -> tuple[dict[str, str], Judgments]:
    """Only the queries that the split judges, since BEIR keeps those of every split in one file."""
    single = ["qrels.tsv"] if split == "test" else []
    judgments = _judgments(find(folder, f"qrels/{split}.tsv", *single))
    file = find(folder, "queries.jsonl")
    queries = _queries(file)
    if missing := [id for id in judgments if not queries.get(id, "").strip()]:
        raise InvalidInput(
            f"{file} has no text for {len(missing)} of the judged queries, such as {missing[0]!r}."
        )
    return {id: queries[id] for id in judgments}, judgments


def _queries(file: Path) -> dict[str, str]:
    queries = {}
    for number, line in numbered_lines(file):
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
    for number, line in numbered_lines(file):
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
