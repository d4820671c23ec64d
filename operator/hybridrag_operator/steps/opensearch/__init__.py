"""OpenSearch: the workload is applied, and the cluster answers with its primaries allocated."""

from hybridrag_operator.steps.opensearch.step import observe

__all__ = ["observe"]
