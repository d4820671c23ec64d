"""A document within the stated limits is stored, or refused before any of it is embedded."""

import random
from unittest.mock import Mock

import pytest

from hybridrag.index import limits
from hybridrag.index.layout import SIGNATURE_TEXT
from hybridrag.records import Document
from hybridrag.state.progress import backlog_of
from testkit.samples import shelves
from testkit.syncing import embed


@pytest.fixture
def with_dimension(make_client, embedder, monkeypatch):
    """Gives a collection whose model has that many dimensions, and the texts that it embeds."""

    async def make(dimension):
        vector, texts = [random.Random(n).gauss(0, 1) for n in range(dimension)], []

        async def embed(self, some, timeout):
            texts.extend(text for text in some if text != SIGNATURE_TEXT)
            return [vector] * len(some)

        monkeypatch.setattr("hybridrag.models.endpoints.Endpoint.embed", embed)
        client = await make_client(**embedder.spec)
        texts.clear()
        make.client = client
        return client.index(), texts

    return make


async def test_eleven_thousand_passages_of_768_dimensions_are_stored_and_found(with_dimension):
    collection, texts = await with_dimension(768)
    assert not await collection.write([Document(id="a", body=shelves("a", 11_306))])
    assert len(texts) == 11_306 and not (await backlog_of(collection)).documents
    assert "Shelf a11305 " in (await collection.search("a11305")).hits[0].passage


@pytest.mark.parametrize("embeds", [True, False])
async def test_one_that_would_be_too_large_is_refused_before_it_is_embedded(with_dimension, embeds):
    collection, texts = await with_dimension(3072)
    documents = [Document(id="small", body="Tea."), Document(id="a", body=shelves("a", 5000))]
    [rejection] = await collection.write(documents, embeds=embeds)
    assert (rejection.document.id, rejection.reason) == ("a", limits.TOO_LARGE)
    assert (await collection.keys(), texts) == (["small"], ["Tea."] * embeds)


async def test_the_limit_is_probed_once_for_a_document_that_fails_its_batch(with_dimension, monkeypatch):
    collection, _ = await with_dimension(3072)
    monkeypatch.setattr(collection.opensearch, "count", probe := Mock(wraps=collection.opensearch.count))
    documents = [Document(id="small", body="Tea."), Document(id="a", body=shelves("a", 5000))]
    assert len(await collection.write(documents)) == probe.call_count == 1


async def test_one_that_is_stored_already_stays_found_by_keyword_and_is_not_embedded(
    with_dimension, monkeypatch
):
    collection, texts = await with_dimension(3072)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "ALWAYS_FITS", 2**40)
        assert not await collection.write([Document(id="a", body=shelves("a", 5000))], embeds=False)
    for _ in range(2):
        [reason] = (await embed(with_dimension.client)).refusals.values()
        assert (reason, texts) == (limits.TOO_LARGE, [])
    found = await collection.search("a4999")
    assert "Shelf a4999 " in found.hits[0].passage and not found.unfinished
