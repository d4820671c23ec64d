"""The stored format: what an index says about itself, and the mapping that follows from it."""

from typing import Literal, Self

from pydantic import ConfigDict

from hybridrag.errors import Unavailable
from hybridrag.spec import Embedding, Model, Spec
from hybridrag.spec.stack import Inference
from hybridrag.values import Json, fingerprint

FORMAT = 1
MAX_PASSAGES = 20_000


class Embedder(Embedding):
    """Everything that decides an index's vectors, and where to get more of them."""

    model_config = ConfigDict(extra="ignore")

    inference: Inference
    passage_words: int

    @classmethod
    def of(cls, spec: Spec) -> Self:
        return cls(
            inference=spec.inference, passage_words=spec.retrieval.passage_words, **dict(spec.embedding)
        )

    @property
    def weights(self) -> str:
        """Names the model itself, whatever its address."""
        archive = self.archive and [self.archive.sha256, self.archive.pooling, self.archive.model_type]
        return fingerprint(self.inference, self.version, archive or self.model.removesuffix(":latest"))

    @property
    def id(self) -> str:
        """Equal ids mean interchangeable passages."""
        return fingerprint(self.weights, self.passage_prefix, self.passage_words)


class Meta(Model):
    """What an index says about itself, in its `_meta`."""

    model_config = ConfigDict(extra="ignore")

    format: int = FORMAT
    state: Literal["building", "serving", "previous"]
    since: float
    embedder: Embedder
    dimension: int
    signature: list[float]
    """The start of a fixed text's vector. It changes when a model is swapped behind its name."""
    languages: list[str]
    shards: int

    def fits(self, spec: Spec) -> bool:
        return (self.embedder.id, set(self.languages), self.shards) == (
            Embedder.of(spec).id,
            set(spec.retrieval.languages),
            spec.opensearch.shards,
        )


def read_meta(index: str, mappings: Json) -> Meta | None:
    """The index's description, or None if hybridrag did not make it."""
    stored = mappings.get("_meta", {}).get("hybridrag")
    if stored and stored["format"] > FORMAT:
        raise Unavailable(
            f"Index {index} has format {stored['format']}, newer than this release. Upgrade it."
        )
    return Meta.model_validate(stored) if stored else None


def settings(meta: Meta) -> dict[str, str]:
    """Those that every engine needs. Flat and as strings, the way OpenSearch gives them back."""
    return {
        "index.knn": "true",
        "index.number_of_shards": str(meta.shards),
        "index.auto_expand_replicas": "0-1",
        # The pipeline counts words a little differently from the writer that enforces the limit.
        "index.mapping.nested_objects.limit": str(2 * MAX_PASSAGES),
    }


def mappings(meta: Meta) -> Json:
    first, *others = dict.fromkeys(meta.languages)
    text: Json = {"type": "text", "analyzer": first}
    if others:
        text["fields"] = {language: {"type": "text", "analyzer": language} for language in others}
    keyword = {"type": "keyword"}
    return {
        "dynamic": "false",
        "properties": {
            "id": keyword,
            "source": keyword,
            "origin": keyword,
            "path": keyword,
            "url": {"type": "keyword", "index": False},
            "revision": keyword,
            "hash": keyword,
            # Rejects a write that was embedded for another index.
            "embedder": {"type": "constant_keyword", "value": meta.embedder.id},
            "title": text,
            "body": text,
            # Mapping users' keys would invite type conflicts; filters use `tags`.
            "metadata": {"type": "object", "enabled": False},
            "tags": {"type": "keyword", "ignore_above": 1024},
            "passages": {
                "type": "nested",
                "properties": {
                    # Stored, so that a hit's passage is read without its whole document.
                    "text": text | {"store": True},
                    "page": {"type": "integer", "store": True},
                    "vector": {
                        "type": "knn_vector",
                        "dimension": meta.dimension,
                        "space_type": "cosinesimil",
                        "method": {"name": "hnsw", "engine": "lucene"},
                    },
                },
            },
        },
    }
