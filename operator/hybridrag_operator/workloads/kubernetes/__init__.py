"""Kubernetes as a stack's platform."""

from hybridrag_operator.workloads.kubernetes.objects import Installation
from hybridrag_operator.workloads.kubernetes.platform import Kubernetes

__all__ = ["Installation", "Kubernetes"]
