"""A stack's indexes as one snapshot of the cluster state shows them."""

import re
from dataclasses import dataclass, field

from opensearchpy import AsyncOpenSearch

from hybridrag.index.layout import STATE_INDEX, TO_RESTORE, Meta, mark_alias, read_meta
from hybridrag.spec import Spec
from hybridrag.values import Json


@dataclass(frozen=True)
class StoredIndex:
    """An index that hybridrag made."""

    name: str
    meta: Meta
    settings: Json
    aliases: Json = field(default_factory=dict)

    @property
    def is_blocked(self) -> bool:
        return self.settings.get("index.blocks.write") == "true"

    @property
    def served_until(self) -> float | None:
        """When another replaced it, if one has."""
        return self.meta.since if self.meta.state == "previous" else self.meta.served_until


@dataclass(frozen=True)
class Lineage:
    """The indexes `<alias>.<n>` that serve one alias, have served it or are about to."""

    alias: str
    indexes: list[StoredIndex]
    next_name: str
    holders: dict[str, Json]
    """Whatever has the alias now, with its options."""
    usurped: bool
    """An index, made by a stray write, has the alias's name."""

    @property
    def in_service(self) -> list[StoredIndex]:
        """The indexes that say they serve. There is one, or two in the middle of a swap."""
        return [index for index in self.indexes if index.meta.state == "serving"]

    @property
    def serving(self) -> StoredIndex | None:
        """`_meta` decides, not the alias. If a swap was cut short, two say so and the later one is right."""
        return max(self.in_service, key=lambda index: index.meta.since, default=None)

    @property
    def is_routed(self) -> bool:
        return any(self.holders == {index.name: {}} for index in self.in_service)

    @property
    def marked(self) -> list[StoredIndex]:
        """The indexes that were created from nothing, and whose restore has not ended."""
        return [index for index in self.indexes if mark_alias(self.alias, TO_RESTORE) in index.aliases]

    @property
    def survivors(self) -> list[StoredIndex]:
        """The other indexes that were there when the serving one was lost, until that is restored.

        They may be out of date, so none serves again. A restore reads them as it reads a backup.
        """
        if not self.serving:
            return self.indexes
        return self.indexes[: self.indexes.index(self.marked[-1])] if self.marked else []

    def awaits_restore(self, spec: Spec) -> bool:
        return bool(self.marked and (spec.restores or self.survivors))

    def fitting(self, spec: Spec) -> StoredIndex | None:
        """The index that is what the spec asks for, if there is one yet."""
        usable = [i for i in (self.serving, *reversed(self.indexes)) if i and i not in self.survivors]
        return next((index for index in usable if index.meta.fits(spec)), None)

    def target(self, spec: Spec) -> str:
        fitting = self.fitting(spec)
        return fitting.name if fitting else self.next_name


class Catalogue:
    """Every index under one stack's prefix."""

    def __init__(self, prefix: str, raw: Json) -> None:
        self.raw, self.state_index = raw, f"{prefix}.{STATE_INDEX}.1"
        self.insights_index = f"{prefix}._insights.1"
        # A prefix can be the start of another stack's, so the wildcard alone proves nothing.
        self._own = re.compile(rf"{re.escape(prefix)}\.[-_a-z0-9]+\.\d+")
        self.indexes = [
            StoredIndex(name, meta, raw[name]["settings"], raw[name]["aliases"])
            for name in sorted(self.names, key=_number)
            if (meta := read_meta(name, raw[name]["mappings"]))
        ]

    @classmethod
    async def read(cls, opensearch: AsyncOpenSearch, prefix: str) -> "Catalogue":
        raw = await opensearch.indices.get(index=f"{prefix}.*", flat_settings=True, expand_wildcards="all")
        return cls(prefix, raw)

    @property
    def names(self) -> list[str]:
        return [name for name in self.raw if self.could_own(name)]

    @property
    def owner(self) -> str | None:
        """The stack that first used the prefix, as `<namespace>/<name>`."""
        owner: str | None = (
            self.raw.get(self.state_index, {}).get("mappings", {}).get("_meta", {}).get("owner")
        )
        return owner

    @property
    def has_insights(self) -> bool:
        return self.insights_index in self.raw

    @property
    def lineages(self) -> list[Lineage]:
        """Every lineage, including those of indexes that have left the spec."""
        return [self.lineage(alias) for alias in sorted({i.name.rpartition(".")[0] for i in self.indexes})]

    def could_own(self, index: str) -> bool:
        return bool(self._own.fullmatch(index))

    def lineage(self, alias: str) -> Lineage:
        numbers = [_number(name) for name in self.names if name.rpartition(".")[0] == alias]
        return Lineage(
            alias=alias,
            indexes=[index for index in self.indexes if index.name.rpartition(".")[0] == alias],
            next_name=f"{alias}.{max(numbers, default=0) + 1}",
            holders={
                name: body["aliases"][alias] for name, body in self.raw.items() if alias in body["aliases"]
            },
            usurped=alias in self.raw,
        )


def _number(index: str) -> int:
    return int(index.rpartition(".")[2])
