"""A managed stack, secure by default, and a TLS server that plays the plugin. tests/e2e has the real one."""

import pytest

from hybridrag.api.client import Client
from hybridrag.runtime.config import Config
from hybridrag_operator.workloads.secrets import OPERATOR
from testkit.double.opensearch import OpenSearch
from testkit.double.secured import Secured
from testkit.rig.rig import NAMESPACE, on_real

SECURE = {"external": None}


@pytest.fixture
async def managed(monkeypatch):
    """The rig. `managed.node` is the server, and `managed.secure(**changes)` applies the stack."""
    async with on_real(None, interval=0.25) as rig:
        rig.node = Secured(OpenSearch(), rig.kube, NAMESPACE, "demo")
        rig.operator._connect = lambda config, secrets: Client(config, secrets, login=OPERATOR)
        rig.secure = lambda **changes: rig.apply(**rig.direct | {"llm": None, "opensearch": SECURE} | changes)
        async with rig.node.serving() as port:

            def url(config):
                return f"{'https' if config.spec.opensearch.is_secure else 'http'}://127.0.0.1:{port}"

            monkeypatch.setattr(Config, "opensearch_url", property(url))
            yield rig
            await rig.operator.stop()


@pytest.fixture
async def stack(managed):
    return await managed.secure().ready(60)
