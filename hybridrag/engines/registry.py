"""The engines by name, and the settings and mappings that each gives an index."""

from hybridrag.engines.base import Engine
from hybridrag.engines.direct import Direct
from hybridrag.engines.pipelines.engine import Pipelines
from hybridrag.index import layout
from hybridrag.index.layout import Meta
from hybridrag.values import Json

ENGINES: dict[str, type[Engine]] = {"Pipelines": Pipelines, "Direct": Direct}


def engine_settings(index: str, meta: Meta) -> dict[str, str]:
    return ENGINES[meta.embedder.inference].index_settings(index)


def index_settings(index: str, meta: Meta) -> Json:
    return layout.settings(meta) | engine_settings(index, meta)


def index_body(index: str, meta: Meta) -> Json:
    return {
        "settings": index_settings(index, meta),
        "mappings": layout.mappings(meta) | {"_meta": {"hybridrag": meta.dump()}},
    }
