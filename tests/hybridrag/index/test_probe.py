import pytest
from opensearchpy import TransportError

from hybridrag.errors import Unavailable
from hybridrag.index.history import checkpoint_of
from hybridrag.index.writer import try_write
from hybridrag.records import Document
from testkit.rig.damage import drop_writes


async def test_the_probe_changes_nothing(client):
    collection = client.index()
    before = await checkpoint_of(collection, "max_seq_no")
    await try_write(collection)
    assert await checkpoint_of(collection, "max_seq_no") == before
    assert await collection.keys() == []


async def test_a_write_that_a_pipeline_drops_is_an_error(stack):
    await drop_writes(stack.opensearch, stack.index().name)
    with pytest.raises(Unavailable, match="drops documents"):
        await try_write(stack.index())
    with pytest.raises(Unavailable, match="drops documents"):
        await stack.index().write([Document(id=id, body="Lost.") for id in "ab"], patience=0)


async def test_the_probe_fails_on_a_mapping_that_refuses_the_writers_records(stack):
    numbered = {"properties": {"id": {"type": "keyword", "fields": {"number": {"type": "integer"}}}}}
    await stack.opensearch.indices.put_mapping(index=stack.index().name, body=numbered)
    with pytest.raises(TransportError, match=r"id\.number"):
        await try_write(stack.index())
