"""A passage's sentences, each with the earlier ones that it cannot be read without."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from hybridrag.answers.wording import Wording
from hybridrag.passages.boundaries import Boundaries
from hybridrag.passages.markdown import read_markup
from hybridrag.records import Hit

_ABBREVIATION = re.compile(r"\b(?:[^\W\d]|vs|Drs?|Mrs?|Ms|St|Inc|No|al|approx)\.\s+\Z")
_ROW = re.compile(r"^.*(?:^\|| \| ).*\n?", re.MULTILINE)
_PART_OF_BLOCK = re.compile(r"\s*(?:[-*+•] |\d+[.)] |```|~~~)|.*(?:^\|| \| )")
_REFERS_BACK = re.compile(
    r"""(?:\S+\s+){0,3}\W*(?:its|they|them|their|he|his|she|her)\b   # among the first words
    | (?:(?!\b(?:that|when|which|if)\b)[^,:;])*\bit\b                # in the first clause
    | .*\b(?:this|these)\b
    | (?:that|those|both|such)\b
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
MOST_ANTECEDENTS = 2


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """A list item, a table's row and a block of code each count as a sentence."""
    places, whole = Boundaries(text, read_markup(text)), (0, len(text))
    rows = [row.span() for row in _ROW.finditer(text)]
    cuts = {
        place
        for place in (*places.sentences(*whole), *places.stops(*whole))
        if not places.block_at(place)
        and not _ABBREVIATION.search(text, max(0, place - 12), place)
        and not any(start < place < end for start, end in rows)
    }
    cuts.update(whole, places.inner_paragraphs(*whole), places.inner_items(*whole), *rows)
    return [
        (end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip()))
        for start, end in pairwise(sorted(cuts))
        if re.search(r"\w", text[start:end])
    ]


def heading_of(excerpt: Hit) -> str:
    return excerpt.passages[0].heading if excerpt.passages else ""


@dataclass(eq=False)
class Statement:
    """One sentence of an excerpt."""

    excerpt: Hit
    start: int
    end: int
    previous: "Statement | None" = None
    antecedents: list["Statement"] = field(default_factory=list)
    """What a pronoun points to, what introduces a list or a block of code, or a table's header."""

    @property
    def text(self) -> str:
        return self.excerpt.passage[self.start : self.end]

    @property
    def first(self) -> int:
        """The offset at which the sentence starts, with its antecedents."""
        return min(statement.start for statement in (self, *self.antecedents))

    @property
    def with_antecedents(self) -> str:
        return self.excerpt.passage[self.first : self.end]

    @property
    def is_part_of_block(self) -> bool:
        """Whether it is a list's item, a table's row or code."""
        return bool(_PART_OF_BLOCK.match(self.text))

    @property
    def is_row(self) -> bool:
        return "\n" not in self.text and bool(_ROW.match(self.text))

    @property
    def is_heading(self) -> bool:
        return bool(re.fullmatch(r"#+ .*", self.text))

    @cached_property
    def own(self) -> Wording:
        return Wording.of(self.text)

    @cached_property
    def in_context(self) -> Wording:
        """The sentence's wording, with its antecedents, its headings and its document's title."""
        above = [
            self.excerpt.title,
            heading_of(self.excerpt),
            *(earlier.text for earlier in self.antecedents),
        ]
        return Wording.of(*above, self.text)

    @property
    def terms(self) -> set[str]:
        return self.in_context.terms


def statements_of(excerpt: Hit) -> list[Statement]:
    statements: list[Statement] = []
    for start, end in sentence_spans(excerpt.passage):
        statement = Statement(excerpt, start, end, statements[-1] if statements else None)
        statement.antecedents = _antecedents(statement)
        statements.append(statement)
    return [statement for statement in statements if not statement.is_heading] or statements


def by_passage(statements: list[Statement]) -> list[list[Statement]]:
    groups: dict[tuple[str, str], list[Statement]] = {}
    for statement in statements:
        groups.setdefault((statement.excerpt.key, statement.excerpt.passage), []).append(statement)
    return list(groups.values())


def _antecedents(statement: Statement) -> list[Statement]:
    if not (previous := statement.previous) or previous.is_heading:
        return []
    if statement.is_part_of_block and previous.is_part_of_block:
        is_header = previous.is_row and not any(earlier.is_row for earlier in previous.antecedents)
        return [*previous.antecedents, previous] if is_header else previous.antecedents
    is_introduced = statement.is_part_of_block or previous.text.rstrip("*_").endswith((":", "?"))
    if is_introduced or _REFERS_BACK.match(statement.text):
        return [*previous.antecedents, previous][-MOST_ANTECEDENTS:]
    return []
