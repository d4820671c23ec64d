"""A test collection in BEIR's layout: queries, and judgments of which documents answer them."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path

from hybridrag.errors import InvalidInput

Judgments = dict[str, dict[str, int]]
"""Grades by query and document."""


def read(folder: Path, split: str) -> tuple[dict[str, str], Judgments]:
    """Only the queries that the split judges, since BEIR keeps those of every split in one file."""
    single = ["qrels.tsv"] if split == "test" else []
    judgments = _judgments(_find(folder, f"qrels/{split}.tsv", *single))
    file = _find(folder, "queries.jsonl")
    queries = _queries(file)
    if missing := [id for id in judgments if not queries.get(id, "").strip()]:
        raise InvalidInput(
            f"{file} has no text for {len(missing)} of the judged queries, such as {missing[0]!r}."
        )
    return {id: queries[id] for id in judgments}, judgments


def _find(folder: Path, *names: str) -> Path:
    for file in (folder / f"{name}{suffix}" for name in names for suffix in ("", ".gz")):
        if file.is_file():
            return file
    raise InvalidInput(f"{folder} has no {' or '.join(names)}. Name a folder in BEIR's layout.")


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except UnicodeError:
        raise InvalidInput(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, EOFError) as error:
        raise InvalidInput(f"{file} cannot be read: {error}.") from None


def _queries(file: Path) -> dict[str, str]:
    queries = {}
    for number, line in _lines(file):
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
    for number, line in _lines(file):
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
