"""The stack's own model server, as a process and as its routes."""

import asyncio
import hashlib
import json
import threading
from pathlib import Path

import httpx
import pytest

from hybridrag.errors import ModelError
from hybridrag.index.layout import SAME_MODEL, SIGNATURE_TEXT, cosine
from hybridrag.models.names import BUNDLED
from hybridrag.models.own import OwnServer
from hybridrag.models.server.app import LONGEST_TEXT, MOST_BATCHES, MOST_TEXTS
from hybridrag.runtime.network import Http
from hybridrag.spec import Network
from testkit.double.hub import hub
from testkit.double.pods import MODEL, Pod
from testkit.servers.models import ModelServer
from testkit.servers.web import serve
from testkit.tiny_models import write_model

REFERENCE = json.loads(Path(__file__).with_name("reference_vectors.json").read_text())


@pytest.fixture
async def own():
    http = Http()
    yield lambda url: OwnServer(url, http, Network(), None)
    await http.close()


@pytest.mark.parametrize("model", BUNDLED)
async def test_a_bundled_model_passes_for_the_one_in_fp32(own, models_url, model):
    [vector] = await own(models_url).embed(model, [SIGNATURE_TEXT], 30)
    assert cosine(vector[:32], REFERENCE[model][0]) > SAME_MODEL + 0.005


def test_bundled_models_need_no_download(tmp_path):
    with ModelServer(tmp_path, HF_ENDPOINT="http://127.0.0.1:1") as server:
        request = {"model": "all-MiniLM-L12-v2", "input": "One text, not in a list."}
        [found] = httpx.post(f"{server.url}/v1/embeddings", json=request).json()["data"]
    assert len(found["embedding"]) == 384


async def test_any_text_gets_the_same_vector_alone_and_among_others(own, models_url):
    texts, server = ["Bees keep honey.", "", " \0\n", "🐝" * 5000, "word " * 9000], own(models_url)
    together = await server.embed("all-MiniLM-L12-v2", texts, 30, background=True)
    assert together == [(await server.embed("all-MiniLM-L12-v2", [text], 30))[0] for text in texts]


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ({"input": ["a"] * (MOST_TEXTS + 1)}, 400, "1 to 256 texts"),
        ({"input": "a" * (LONGEST_TEXT + 1)}, 400, "at most 50,000 characters"),
        ({"input": ["a" * LONGEST_TEXT] * 100}, 413, "at most 4 MiB"),
        ({"input": []}, 400, "1 to 256 texts"),
        ({"input": [[1, 2]]}, 400, "texts"),
        ({"input": "a", "dimensions": 64}, 400, "no `dimensions`"),
        ({"input": "a", "model": "all-MiniLM-L6-v2"}, 404, "lacks that model"),
        ({"input": "a", "model": "all-MiniLM-L12-v2@0000"}, 404, "or that revision"),
    ],
)
def test_a_request_past_its_limits_is_refused(models_url, body, status, message):
    reply = httpx.post(f"{models_url}/v1/embeddings", json={"model": "all-MiniLM-L12-v2"} | body)
    assert (reply.status_code, message in reply.json()["error"]["message"]) == (status, True)


async def test_a_query_is_answered_while_passages_fill_every_thread_and_the_queue(own):
    go_on = threading.Event()
    async with Pod(lambda text: text == "query" or go_on.wait(30)) as pod:
        server = own(pod.url)
        batches = asyncio.gather(
            *(server.embed(MODEL, [f"passage {n}"], 30, background=True) for n in range(2 * MOST_BATCHES))
        )
        while not pod.refused:
            await asyncio.sleep(0.01)
        assert await server.embed(MODEL, ["query"], 10)
        assert pod.embedded == ["query"]
        go_on.set()
        assert len(await batches) == len(pod.embedded) - 1 == 2 * MOST_BATCHES


async def test_a_hub_model_is_fetched_with_the_token_at_its_head_or_at_a_pinned_commit(own, tmp_path, secret):
    commits = {digit * 40: write_model(tmp_path / digit, seed=int(digit)) for digit in "12"}
    with hub("acme/private", commits, token="sesame") as url:
        settings = {"url": url, "tokenSecret": secret("hub", {"token": "sesame\n"})}
        stack = json.dumps({"name": "demo", "namespace": "test", "spec": {"models": {"hub": settings}}})
        variables = {"HYBRIDRAG_STACK": stack, "XDG_CACHE_HOME": str(tmp_path / "cache")}
        pinned = f"acme/private@{'1' * 40}"
        with ModelServer(tmp_path, "acme/private", pinned, **variables) as process:
            server = own(process.url)
            served = await server.describe("acme/private")
            assert served.card.pin.revision == "2" * 40
            names = "acme/private", f"acme/private@{'2' * 40}", pinned
            head, same, earlier = [await server.embed(name, ["honey"], 10) for name in names]
            assert head == same != earlier
            assert (
                hashlib.sha256(httpx.get(server.archive_of(served).url).content).hexdigest() == served.sha256
            )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("acme/typo", "has no model acme/typo, or wants a token for it."),
        ("acme/model@v9", "acme/model has no revision v9"),
        ("/models/absent", "There is no folder /models/absent."),
        ("/models/absent.zip", "is not a zip from `hybridrag pack-model`"),
    ],
)
def test_it_ends_with_the_cause_if_a_required_model_cannot_be_had(tmp_path, model, message):
    with hub("acme/model", {"1" * 40: tmp_path}) as url, pytest.raises(RuntimeError) as failure:
        ModelServer(tmp_path, model, HF_ENDPOINT=url).start()
    assert (last := str(failure.value).strip().splitlines()[-1]).startswith("hybridrag: ") and message in last


async def test_it_goes_on_without_an_optional_model_and_says_why(own, tmp_path):
    folder, variables = write_model(tmp_path / "mine"), {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with ModelServer(
        tmp_path, folder, "--optional=acme/model", HF_ENDPOINT="http://127.0.0.1:1", **variables
    ) as it:
        assert await own(it.url).embed(str(folder), ["honey"], 10)
        with pytest.raises(ModelError, match="acme/model could not be downloaded from http"):
            await own(it.url).embed("acme/model", ["honey"], 10)


def test_its_libraries_send_no_telemetry(tmp_path):
    asked, cache = [], tmp_path / "cache"
    with (
        serve(lambda request, _: asked.append(request.path) or (404, {}, b"")) as public_hub,
        hub("acme/model", {"1" * 40: write_model(tmp_path / "model")}) as mirror,
    ):
        stack = json.dumps(
            {"name": "demo", "namespace": "test", "spec": {"models": {"hub": {"url": mirror}}}}
        )
        variables = {"HYBRIDRAG_STACK": stack, "HF_ENDPOINT": public_hub, "XDG_CACHE_HOME": str(cache)}
        with ModelServer(tmp_path, "acme/model", **variables):
            # onnxruntime queues its events under Microsoft/ before it uploads them.
            assert (asked, {folder.name for folder in cache.iterdir()}) == ([], {"huggingface", "hybridrag"})


def test_a_missing_token_is_named(tmp_path):
    spec = {"models": {"hub": {"url": "http://127.0.0.1:1", "tokenSecret": {"name": "hub", "key": "token"}}}}
    stack = json.dumps({"name": "demo", "namespace": "test", "spec": spec})
    with pytest.raises(RuntimeError, match='Secret "hub" is missing'):
        ModelServer(tmp_path, "acme/private", HYBRIDRAG_STACK=stack).start()
