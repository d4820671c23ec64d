"""Each test runs on what each release wrote, in both engines. `Pipelines` needs the real plugins."""

import pytest

from hybridrag_operator.api.status import status_of
from testkit.rig.rig import Stack, on_real
from testkit.servers.archive import ArchiveServer, archive_file
from testkit.servers.opensearch import NO_ML_PLUGINS, OpenSearch, has_ml_plugins
from tests.upgrade.loader import (
    INDEX,
    OpenSearchApi,
    Recording,
    load_backups,
    load_kubernetes,
    load_opensearch,
    register_model,
)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """A node of their own, since these tests change its settings and clear it."""
    # The default counts garbage, and would open on a healthy heap.
    settings = {"plugins.ml_commons.jvm_heap_memory_threshold": 100} if has_ml_plugins() else {}
    with OpenSearch(tmp_path_factory.mktemp("upgrade"), settings=settings) as server:
        yield OpenSearchApi(server.url)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    if not has_ml_plugins():
        pytest.skip(NO_ML_PLUGINS)
    with ArchiveServer(tmp_path_factory.mktemp("archive"), archive_file()) as server:
        yield server


@pytest.fixture(
    scope="module", params=[(1, "Direct"), (2, "Direct"), (1, "Pipelines"), (2, "Pipelines")], ids=str
)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def model_id(archive, api):
    """Both releases used the same archive."""
    return register_model(api, archive, Recording(1, "Pipelines"))


@pytest.fixture
def recording(release):
    return Recording(*release)


@pytest.fixture
def model(request, recording):
    """The archive and the model's id, which only `Pipelines` has."""
    if recording.engine == "Direct":
        return None, None
    return request.getfixturevalue("archive"), request.getfixturevalue("model_id")


@pytest.fixture
async def rig(api, recording, model):
    archive, model_id = model
    api.clear()
    async with on_real(api.url, archive) as rig:
        recording.move_to(rig, model_id)
        yield rig


@pytest.fixture
async def stored(rig, api, recording):
    """The recorded stack, with no operator running."""
    await rig.operator.stop()
    load_opensearch(api, recording)
    load_kubernetes(rig.kube, recording)
    if recording.format > 1:
        load_backups(rig, recording)
    stack = rig.stacks["library"] = Stack(rig, "library")
    stack.statuses.append(status_of(stack.resource))
    return stack


@pytest.fixture
def upgrade(rig, stored):
    """`await upgrade()` starts today's operator, and gives the stack once that has finished with it."""

    async def upgrade():
        rig.operator.start()
        await stored.until(lambda: stored.status.indexes[0].serving != INDEX, timeout=120)
        return await stored.at_rest(timeout=120)

    return upgrade
