import json
import zlib
from types import SimpleNamespace

import pytest

from hybridrag.passages import WORD
from tests.sync.servers import serve


@pytest.fixture
def embedder():
    """Instant bag-of-words vectors, for tests in which meaning plays no part. `texts` is what it was sent."""
    embedder = SimpleNamespace(texts=[], before=lambda texts: None)

    def vector(text):
        counts = [0.01] * 32
        for word in WORD.findall(text.lower()):
            counts[zlib.crc32(word.encode()) % 32] += 1
        return counts

    def respond(_, body):
        texts = json.loads(body)["input"]
        if status := embedder.before(texts):
            return status, {}, b"{}"
        embedder.texts += texts
        data = [{"index": index, "embedding": vector(text)} for index, text in enumerate(texts)]
        return 200, {"Content-Type": "application/json"}, json.dumps({"data": data}).encode()

    with serve(respond) as url:
        embedder.spec = {"inference": "Direct", "embedding": {"url": url, "model": "words"}}
        yield embedder


@pytest.fixture
async def stack(make_client, embedder):
    """A Client on real OpenSearch, with the instant embedder."""
    client = await make_client(**embedder.spec)
    embedder.texts.clear()
    return client


@pytest.fixture
def secret(tmp_path_factory, monkeypatch):
    """`secret(name, {key: value})` mounts a Secret, or with `kind` a ConfigMap, as a pod has it."""
    vault = tmp_path_factory.mktemp("vault")
    monkeypatch.setenv("HYBRIDRAG_VAULT", str(vault))

    def mount(name, values, kind="secret"):
        (vault / kind / name).mkdir(parents=True, exist_ok=True)
        for key, value in values.items():
            (vault / kind / name / key).write_text(value)
        return {"name": name}

    return mount
