"""The spec types. The CRD and its reference page are generated from them."""

from hybridrag.spec.access import Access
from hybridrag.spec.base import KeyReference, Model, SecretKey, seconds
from hybridrag.spec.models import Answers, Check, Embedding, Llm, Retrieval
from hybridrag.spec.sources import API, Download, Fields, Git, Source, Volume
from hybridrag.spec.stack import Network, Spec
from hybridrag.spec.workloads import Mcp, Workload

__all__ = [
    "API", "Access", "Answers", "Check", "Download", "Embedding", "Fields", "Git", "KeyReference", "Llm",
    "Mcp", "Model", "Network", "Retrieval", "SecretKey", "Source", "Spec", "Volume", "Workload", "seconds",
]  # fmt: skip
