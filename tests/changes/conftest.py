import secrets

import pytest

from hybridrag.opensearch import connect_to
from hybridrag_operator.purge import in_opensearch
from tests.changes.scene import NOTES, Models
from tests.double.loopback import serve
from tests.faults.rig import on_real


@pytest.fixture
async def models():
    models = Models()
    async with serve(models) as models.url:
        yield models


@pytest.fixture
async def rig(opensearch_url):
    """The real loops on real OpenSearch. Its stacks are purged afterwards."""
    async with on_real(opensearch_url) as rig:
        yield rig
        await rig.operator.stop()
        async with connect_to(opensearch_url) as opensearch:
            for stack in rig.stacks.values():
                if stack.status.indexes:
                    for leftover in await in_opensearch(opensearch, stack.client.config):
                        await leftover.delete()


@pytest.fixture
def apply(rig, models):
    """`apply(**changes)` gives a stack with a name of its own, and neither sources nor an LLM."""

    def apply(**changes):
        spec = {"llm": None, "sources": []} | models.spec("first-64") | changes
        return rig.apply(f"s{secrets.token_hex(4)}", **spec)

    return apply


@pytest.fixture
async def stack(apply, models):
    """Ready, and holding NOTES."""
    stack = await apply().ready()
    await stack.client.collection().write(NOTES)
    models.embedded.clear()
    return stack
