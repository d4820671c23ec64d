import pytest
from prometheus_client import REGISTRY

from hybridrag_operator.workloads.kubernetes.client import KubeError
from testkit.rig.rig import NAMESPACE


@pytest.fixture
def refusals(simulated, monkeypatch):
    """A dict from a method and the end of a path to the status that the API server answers them with."""
    refused, send = {}, simulated.kube.send

    async def refusing(method, path, *rest):
        for (refused_method, ending), status in refused.items():
            if method == refused_method and path.endswith(ending):
                raise KubeError("Kubernetes refused: not today", status)
        return await send(method, path, *rest)

    monkeypatch.setattr(simulated.kube, "send", refusing)
    return refused


@pytest.fixture
def sample():
    """Reads one of the stack's metrics."""
    stack = {"namespace": NAMESPACE, "stack": "demo"}
    return lambda name, **labels: REGISTRY.get_sample_value(f"hybridrag_{name}", stack | labels)
