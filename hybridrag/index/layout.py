"""The stored format: what an index says about itself, and the mapping that follows from it."""

import math
from collections.abc import Iterator
from typing import Literal, Self

from pydantic import ConfigDict

from hybridrag.errors import Unavailable
from hybridrag.index.literal import analysis_settings, literal_field
from hybridrag.models import names
from hybridrag.models.card import Pin
from hybridrag.passages import windows
from hybridrag.passages.passage import Passage
from hybridrag.passages.structure import split_by_structure
from hybridrag.records import EDITION, LONGEST_TAG, OUTDATED, SHOWN, UPDATED, Edition
from hybridrag.spec import Embedding, Model, Spec
from hybridrag.spec.models import Splitter
from hybridrag.spec.stack import Inference
from hybridrag.values import Json, fingerprint

FORMAT = 3
"""The format of a new index. The operator moves an index of an earlier format to it, by a rollout."""
MAX_PASSAGES = 20_000
STAMP, SHOWN_TITLE = "hybridragStamp", "hybridragTitle"
"""Fields that are read from doc values. Reading `_source` means parsing all of a record's vectors."""
LANGUAGE = "hybridragLanguage"
TEXT_KEY = "hybridragText"
"""A key that all copies of a text share."""
PAGE_KEY, VERSION, TRANSLATION, FIGURES = (f"{EDITION}.{name}" for name in Edition.model_fields)
TO_RESTORE = "_to_restore"
"""The mark of an index that waits to be restored."""
REMEMBER_DELETES = {"index.gc_deletes": "30d"}
"""Set while an index is marked, so that its restore does not bring back what was deleted meanwhile."""
STATE_INDEX = "_sync"
"""The name of the state index. No declared index can have it."""
SIGNATURE_TEXT = "An inverted index maps each word to the documents that hold it."
"""An index stores the start of this text's vector, which shows when a model is swapped behind its name."""
SIGNATURE_LENGTH = 32
SAME_MODEL = 0.98
"""The least cosine between two signatures of one model. Weights in int8 stay above it."""


def signature(vector: list[float]) -> list[float]:
    return [round(number, 5) for number in vector[:SIGNATURE_LENGTH]]


def cosine(one: list[float], other: list[float]) -> float:
    lengths = math.hypot(*one) * math.hypot(*other)
    return sum(a * b for a, b in zip(one, other, strict=False)) / lengths if lengths else 1


def mark_alias(alias: str, mark: str) -> str:
    """Names the alias that marks an index. An alias can be created in one step with its index."""
    return f"{alias}.{mark}"


class Embedder(Embedding):
    """Everything that decides an index's vectors, and where to get more of them."""

    model_config = ConfigDict(extra="ignore")

    inference: Inference
    passage_words: int
    splitter: Splitter = "windows"
    """Format 1 did not store the splitter, and always used windows."""
    pin: Pin | None = None
    """Set if the index took its model from the stack's own server."""

    @classmethod
    def of(cls, spec: Spec) -> Self:
        return cls(
            inference=spec.inference,
            passage_words=spec.retrieval.passage_words,
            splitter=spec.retrieval.splitter,
            **dict(spec.embedding),
        )

    def split(self, body: str) -> Iterator[Passage]:
        if self.splitter == "structure":
            return split_by_structure(body, self.passage_words)
        return (Passage(text, page) for text, page in windows.split(body, self.passage_words))

    @property
    def before_query(self) -> str:
        return self.query_prefix or (self.pin.query_prefix if self.pin else "")

    @property
    def before_passage(self) -> str:
        return self.passage_prefix or (self.pin.passage_prefix if self.pin else "")

    @property
    def served_as(self) -> str | None:
        """The full name of this model on the stack's own server, or None if that does not have it.

        An archive's name is only a label. It counts if it names a model in the image, as `pack-model` does.
        """
        if self.archive:
            name, _ = names.split(self.model.removesuffix("-int8"))
            return names.reference(name) if name in names.BUNDLED else None
        return None if self.url else names.reference(self.model, self.pin.revision if self.pin else None)

    @property
    def when_swapped(self) -> str:
        """What to say when the model no longer gives the index's signature."""
        return (
            f'The model behind the name "{self.model}" is not the one that embedded the documents, so search '
            "by meaning is wrong. Restore it, or change spec.embedding.version to re-embed."
        )

    @property
    def weights(self) -> str:
        """A fingerprint of the model itself, whatever its address."""
        archive = self.archive and [self.archive.sha256, self.archive.pooling, self.archive.model_type]
        return fingerprint(self.inference, self.version, archive or self.model.removesuffix(":latest"))

    @property
    def id(self) -> str:
        """A fingerprint of all that decides the vectors. Indexes with the same id can share passages."""
        of_windows = fingerprint(self.weights, self.passage_prefix, self.passage_words)
        return of_windows if self.splitter == "windows" else fingerprint(of_windows, self.splitter)


class Meta(Model):
    """What an index says about itself, in its `_meta`."""

    model_config = ConfigDict(extra="ignore")

    state: Literal["building", "serving", "previous"]
    since: float
    served_until: float | None = None
    """When the index was replaced. It is set only while a revert builds a previous index again."""
    embedder: Embedder
    format: int = FORMAT
    dimension: int
    signature: list[float]
    """The start of the vector of SIGNATURE_TEXT."""
    languages: list[str]
    shards: int
    compressed: bool = False

    def fits(self, spec: Spec) -> bool:
        is_alike = (set(self.languages), self.shards, self.compressed) == shape_of(spec)
        return is_alike and self.format == FORMAT and self.embedder.id == Embedder.of(spec).id

    def was_built_with(self, vector: list[float]) -> bool:
        """Whether the model that gives this vector for SIGNATURE_TEXT is the one that embedded the index."""
        return len(vector) == self.dimension and self._has_signature(signature(vector))

    def has_same_model(self, other: Self) -> bool:
        """Whether two indexes whose embedders have the same id can share vectors."""
        ours, theirs = self.embedder, other.embedder
        if ours.before_passage != theirs.before_passage:
            return False
        if ours.pin and theirs.pin and ours.pin.revision != theirs.pin.revision:
            return False
        return self.dimension == other.dimension and self._has_signature(other.signature)

    def _has_signature(self, other: list[float]) -> bool:
        return cosine(self.signature, other) >= SAME_MODEL


def shape_of(spec: Spec) -> tuple[set[str], int, bool]:
    """The settings that need a new index when they change, but no new vectors."""
    return set(spec.retrieval.languages), spec.opensearch.shards, spec.retrieval.compress_vectors


def read_meta(index: str, mappings: Json) -> Meta | None:
    """Reads an index's `Meta` from its mappings. Gives None if hybridrag did not make the index."""
    stored = mappings.get("_meta", {}).get("hybridrag")
    if stored and stored["format"] > FORMAT:
        raise Unavailable(
            f"Index {index} has format {stored['format']}, newer than this release. Upgrade it."
        )
    return Meta.model_validate(stored) if stored else None


def settings(meta: Meta) -> Json:
    """The index settings that both engines need. They are flat, and text, as OpenSearch returns them."""
    return analysis_settings() | {
        "index.knn": "true",
        # It would save disk, but gives a long record the vectors of others: see `has_many_vectors`.
        "index.knn.derived_source.enabled": "false",
        "index.number_of_shards": str(meta.shards),
        # The pipeline counts words a little differently from the writer that enforces the limit.
        "index.mapping.nested_objects.limit": str(2 * MAX_PASSAGES),
    }


def mappings(meta: Meta) -> Json:
    first, *others = dict.fromkeys(meta.languages)
    in_others = {language: {"type": "text", "analyzer": language} for language in others}
    text = {"type": "text", "analyzer": first, "fields": in_others | literal_field()}
    prose = text | {"store": True, "fields": in_others | literal_field(as_read=True)}
    keyword = {"type": "keyword"}
    # Stored, so that a hit's passages are read without its whole document.
    shown = {"store": True, "index": False, "doc_values": False}
    passage: Json = {
        "text": prose,
        "heading": prose,
        "page": {"type": "integer", "store": True},
        "digest": keyword,
        "refused": {"type": "boolean"},
        **dict.fromkeys(("anchor", "gap"), keyword | shown),
        **{name: {"type": "integer"} | shown for name in ("offset", "lead", "tail")},
    }
    method: Json = {"name": "hnsw", "engine": "lucene"}
    if meta.compressed:
        # The exact vectors stay on disk, so an export, a backup and the next rollout lose nothing.
        method["parameters"] = {"encoder": {"name": "sq", "parameters": {"bits": 7}}}
    return {
        "dynamic": "false",
        "properties": {
            "id": keyword,
            "source": keyword,
            "origin": keyword,
            "path": keyword | {"fields": literal_field()},
            "url": {"type": "keyword", "index": False},
            "revision": keyword,
            "hash": keyword,
            # Rejects a write that was embedded for another index.
            "embedder": {"type": "constant_keyword", "value": meta.embedder.id},
            STAMP: {"type": "keyword", "index": False},
            LANGUAGE: {"type": "keyword", "index": False},
            SHOWN_TITLE: {"type": "keyword", "index": False, "ignore_above": 2000},
            SHOWN: {"type": "keyword", "index": False, "ignore_above": 2000},
            UPDATED: keyword,
            OUTDATED: {"type": "boolean"},
            TEXT_KEY: keyword,
            EDITION: {"properties": dict.fromkeys(Edition.model_fields, keyword)},
            "title": text | {"copy_to": [SHOWN_TITLE]},
            "body": text,
            # Mapping users' keys would invite type conflicts; filters use `tags`.
            "metadata": {"type": "object", "enabled": False},
            "tags": {"type": "keyword", "ignore_above": LONGEST_TAG},
            "passages": {
                "type": "nested",
                "properties": {
                    **passage,
                    "vector": {
                        "type": "knn_vector",
                        "dimension": meta.dimension,
                        "space_type": "cosinesimil",
                        "method": method,
                    },
                },
            },
        },
    }
