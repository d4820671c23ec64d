"""The spec types. The CRD and its reference page are generated from them."""

from hybridrag.spec.access import Access
from hybridrag.spec.backup import Backup
from hybridrag.spec.base import API, KeyReference, Model, SecretKey, seconds
from hybridrag.spec.bucket import Bucket
from hybridrag.spec.container import Container
from hybridrag.spec.models import Answers, Check, Embedding, Llm, Retrieval
from hybridrag.spec.sources import Download, Fields, Git, Source, Volume, Website
from hybridrag.spec.stack import Network, Spec
from hybridrag.spec.workloads import Mcp, Workload

__all__ = [
    "API", "Access", "Answers", "Backup", "Bucket", "Check", "Container", "Download", "Embedding", "Fields",
    "Git", "KeyReference", "Llm", "Mcp", "Model", "Network", "Retrieval", "SecretKey", "Source", "Spec",
    "Volume", "Website", "Workload", "seconds",
]  # fmt: skip
