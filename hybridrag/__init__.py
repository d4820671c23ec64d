"""Hybrid search and cited answers on OpenSearch. Knows neither Kubernetes nor MCP.

The names in `__all__` are the Python API, which docs/python.md describes. The rest is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Answer", "Citation", "Client", "Collection", "Config", "Document", "Excerpt", "Filter", "Hit",
    "HybridRagError", "InvalidInput", "Rejection", "Results", "Unavailable", "answer",
]  # fmt: skip

if TYPE_CHECKING:
    from hybridrag.answers import Answer, Citation, answer
    from hybridrag.api.client import Client
    from hybridrag.api.collection import Collection
    from hybridrag.errors import HybridRagError, InvalidInput, Unavailable
    from hybridrag.filters import Filter
    from hybridrag.records import Document, Excerpt, Hit, Rejection, Results
    from hybridrag.runtime.config import Config
else:

    def __getattr__(name: str) -> object:
        """Imports a name when it is first used, so that the command and the parser process start quickly."""
        if name in __all__:
            # The cheapest module comes first.
            for home in ("errors", "records", "filters", "runtime.config", "api.client", "answers"):
                if hasattr(module := import_module(f"{__name__}.{home}"), name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
