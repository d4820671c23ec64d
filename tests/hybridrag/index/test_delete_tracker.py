"""Deletes are found without listing the index."""

import pytest

from hybridrag.index import history
from hybridrag.index.history import UNSEEN, DeleteTracker, changed, checkpoint_of
from hybridrag.records import Document


@pytest.mark.parametrize("shards", [1, 3])
async def test_only_the_stretches_that_lost_a_record_are_read(make_client, embedder, monkeypatch, shards):
    monkeypatch.setattr(history, "STRETCH", 4)
    index = (await make_client(**embedder.spec, opensearch={"shards": shards})).index()
    await index.write([Document(id=str(n), body="One.\n\n# Two\n\nThree.") for n in range(120)], embeds=False)
    counted, asked, query = DeleteTracker(index), [], index.query
    counted.add({"never there": UNSEEN, "7": UNSEEN})
    counted.add({hit["_id"]: hit["_seq_no"] async for hit in changed(index, {}, await checkpoint_of(index))})
    await index.delete(["3", "77"])
    await index.write([Document(id="50", body="Rewritten."), Document(id="new", body="New.")], embeds=False)

    def noting(body):
        asked.extend(body.get("query", {}).get("ids", {}).get("values", ()))
        return query(body)

    monkeypatch.setattr(index, "query", noting)
    assert sorted(await counted.take_deleted()) == ["3", "77", "never there"]
    assert len(asked) <= 1 + 3 * 4 * shards
    assert await counted.take_deleted() == []
