"""What limits a search or a list: the caller's own filter, and the scope of what the caller may read."""

import re
from collections.abc import Mapping
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict, JsonValue, ValidationInfo, field_validator

from hybridrag.currency.dates import day_of
from hybridrag.errors import InvalidInput
from hybridrag.records import OUTDATED, UPDATED, indexed, tag
from hybridrag.values import Json, listed

IS_OUTDATED: Json = {"term": {OUTDATED: True}}


class Scope(Protocol):
    """Limits what can be read. It gives clauses for a query, and tests one record."""

    def clauses(self) -> list[Json]: ...

    def admits(self, record: Mapping[str, Any]) -> bool: ...


class Filter(BaseModel):
    """Limits a search or a list to some of the documents. Raises InvalidInput if it is not understood."""

    model_config = ConfigDict(extra="forbid")

    sources: list[str] = []
    """A document must be in one of these sources."""
    metadata: dict[str, JsonValue] = {}
    """A document must have all of these. A list matches any of its values."""
    path: str = ""
    """The start of a document's path, or its whole id."""
    updated_after: str = ""
    """The first day, month or year to include. With either bound, a document needs a date."""
    updated_before: str = ""
    """The first day, month or year to leave out."""
    exclude_path: list[str] = []
    exclude_metadata: dict[str, JsonValue] = {}
    """A document must have none of these."""
    outdated: Literal["include", "only", "exclude"] = "include"

    @field_validator("metadata", "exclude_metadata")
    @classmethod
    def _only_values(cls, metadata: dict[str, JsonValue], info: ValidationInfo) -> dict[str, JsonValue]:
        for key, values in metadata.items():
            if values == [] or any(isinstance(value, dict | list) for value in listed(values)):
                raise InvalidInput(
                    f"{info.field_name} takes a value or a list of them for {key[:100]!r}, and no operator. "
                    "For dates there are updated_after and updated_before, and for the opposite of metadata "
                    "there is exclude_metadata."
                )
        return metadata

    @field_validator("exclude_path")
    @classmethod
    def _no_patterns(cls, paths: list[str]) -> list[str]:
        """A path that matches nothing would leave out nothing, and nobody would notice."""
        if wrong := [path for path in paths if "*" in path or path.startswith(("/", "./"))]:
            raise InvalidInput(
                f"exclude_path takes the start of a path, such as drafts/, and not {wrong[0][:100]!r}."
            )
        return paths

    @field_validator("updated_after", "updated_before", mode="before")
    @classmethod
    def _first_day(cls, value: object, info: ValidationInfo) -> str:
        text = str(value or "").strip()
        day = day_of(f"{text}-01-01"[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text)
        if text and not day:
            raise InvalidInput(f"{info.field_name} takes a date such as 2026-03-01, not {text[:100]!r}.")
        if (first := info.data.get("updated_after")) and day and day <= first:
            raise InvalidInput("updated_before must be later than updated_after.")
        return day or ""

    def clauses(self) -> list[Json]:
        return list(self.named_clauses().values())

    def named_clauses(self) -> dict[str, Json]:
        """Each clause, by the name that a message gives it."""
        named: dict[str, Json] = {"source": {"terms": {"source": self.sources}}} if self.sources else {}
        if self.path:
            named["path"] = _under(self.path)
        named |= {f"metadata {key}": _has(key, values) for key, values in self.metadata.items()}
        if self.updated_after:
            named["updated_after"] = {"range": {UPDATED: {"gte": self.updated_after}}}
        if self.updated_before:
            named["updated_before"] = {"range": {UPDATED: {"lt": self.updated_before}}}
        if paths := list(filter(None, self.exclude_path)):
            named["exclude_path"] = none_of(*map(_under, paths))
        if self.exclude_metadata:
            named["exclude_metadata"] = none_of(*(_has(*pair) for pair in self.exclude_metadata.items()))
        if self.outdated != "include":
            named["outdated"] = IS_OUTDATED if self.outdated == "only" else none_of(IS_OUTDATED)
        return named


def any_of(*clauses: Json) -> Json:
    return {"bool": {"should": list(clauses)}}


def none_of(*clauses: Json) -> Json:
    return {"bool": {"must_not": list(clauses)}}


def _has(key: str, values: JsonValue) -> Json:
    return {"terms": {"tags": [indexed(tag(key, value)) for value in listed(values)]}}


def _under(path: str) -> Json:
    return any_of({"prefix": {"path": path}}, {"term": {"id": path}})
