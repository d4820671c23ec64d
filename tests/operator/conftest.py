"""`stack` runs a test on the double and on the real plugins; `simulated` only on the double.

If the distribution has the security plugin, it is on, and the operator and the pods have their least roles.
If it lacks the ML plugins, a real case is skipped when it applies a `Pipelines` stack. A test that is marked
`either_engine` gets a `Direct` stack there instead.
"""

import json

import pytest

from deploy.generate import EXAMPLE_PREFIX, role_file
from hybridrag_operator.manifests.roles import role
from testkit.rig.healing import set_up
from testkit.rig.rig import NAMESPACE, on_double, on_real
from testkit.servers.archive import ArchiveServer, archive_file
from testkit.servers.opensearch import NO_ML_PLUGINS, OpenSearch, has_ml_plugins
from testkit.servers.secure import SecureOpenSearch, has_security_plugin
from testkit.servers.server import free_port

OLLAMA_PORT = free_port()
API_KEY = {"apiKeySecret": {"name": "llm", "key": "key"}}


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    """One of their own, since these tests change its settings and kill it."""
    # The default counts garbage, and would open in tests that are about something else.
    settings = {"plugins.ml_commons.jvm_heap_memory_threshold": 100} if has_ml_plugins() else {}
    if has_security_plugin():
        roles = {name: role(name, NAMESPACE) for name in ("writer", "reader")} | {
            user: json.loads(role_file(engine).read_text().replace(EXAMPLE_PREFIX, NAMESPACE))
            for user, engine in (("operator", "Pipelines"), ("direct", "Direct"))
        }
        server = SecureOpenSearch(tmp_path_factory.mktemp("node"), roles, settings=settings)
    else:
        server = OpenSearch(tmp_path_factory.mktemp("node"), settings=settings)
    # It lives too briefly to repay the optimising compiler.
    with (server.state / "config/jvm.options").open("a") as options:
        options.write("\n-XX:TieredStopAtLevel=1\n")
    with server:
        yield server


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    if not has_ml_plugins():
        yield None
        return
    with ArchiveServer(tmp_path_factory.mktemp("archive"), archive_file()) as server:
        yield server


@pytest.fixture
async def simulated():
    async with on_double() as rig:
        yield rig


@pytest.fixture(params=["double", "real"])
def servers(request):
    return request.param == "real" and [request.getfixturevalue(name) for name in ("node", "archive")]


def only_direct(apply, defaults):
    """Wraps `Rig.apply` for a node that has no ML plugins."""

    def applying(*name, **changes):
        changes = defaults | changes
        if changes.get("inference") != "Direct":
            pytest.skip(NO_ML_PLUGINS)
        return apply(*name, **changes)

    return applying


@pytest.fixture
async def rig(servers, request):
    """On the real plugins each test's stack takes over the last one's model, which saves registering it."""
    async with (
        on_real(servers[0].url, servers[1], ollama_port=OLLAMA_PORT) if servers else on_double() as rig
    ):
        if servers and isinstance(servers[0], SecureOpenSearch):
            rig.log_in(servers[0].login("operator"))
        if servers and not has_ml_plugins():
            either_engine = request.node.get_closest_marker("either_engine")
            rig.apply = only_direct(rig.apply, rig.direct if either_engine else {})
        yield rig


@pytest.fixture
async def stack(rig, servers):
    if servers and not has_ml_plugins():
        # In `Direct` the embedder shares the LLM's server, and would be refused for lack of its key.
        return await set_up(rig)
    rig.ollama.key = "first"
    rig.secret("llm", {"key": "first"})
    return await set_up(rig, llm=API_KEY)
