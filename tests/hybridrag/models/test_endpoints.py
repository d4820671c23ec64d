import asyncio
import socket

import httpx
import pytest

from hybridrag.api.client import Client
from hybridrag.errors import ModelError
from hybridrag.models.addresses import address
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import Http
from testkit.double.clock import simulated_time


def endpoint(url, handler):
    config = Config(name="a", namespace="b", spec={"llm": {"url": url, "model": "qwen3.5:9b"}})
    client = Client(config, http=Http(httpx.MockTransport(handler)))
    return client.endpoint(client.llm)


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/api/chat"])
def test_ollamas_url_works_however_it_ends(end):
    assert address(f"http://ollama:11434{end}", "") == "http://ollama:11434/v1"


def test_a_hosted_servers_own_version_is_kept():
    assert address("https://example.com/v1beta/openai/", "") == "https://example.com/v1beta/openai"


async def test_a_name_that_does_not_resolve_is_explained():
    def no_such_host(request):
        raise httpx.ConnectError("") from socket.gaierror()

    with pytest.raises(ModelError, match="does not resolve on Linux and on some Colima set-ups"):
        await endpoint("http://host.docker.internal:11434", no_such_host).models()


@pytest.mark.parametrize("status", [200, 401, 500])
async def test_a_servers_reply_is_never_quoted(status):
    with pytest.raises(ModelError) as raised:
        await endpoint("http://wiki", lambda _: httpx.Response(status, text="internal page")).chat({}, 1)
    assert "internal page" not in str(raised.value)


async def test_a_missing_model_is_named_with_those_that_are_there():
    listing = {"data": [{"id": "smollm2:360m"}, {"id": "not a model's name"}]}
    ollama = endpoint("http://ollama:11434", lambda _: httpx.Response(200, json=listing))
    assert ollama.lacks_model(await ollama.models()) == (
        'Ollama at http://ollama:11434 has no model "qwen3.5:9b" (it has smollm2:360m). '
        "Run `ollama pull qwen3.5:9b`, or set spec.llm.pull."
    )


def answering(*statuses):
    """A server that gives each status in turn, and the last for ever."""
    asked = []

    def handler(request):
        asked.append(request)
        return httpx.Response(statuses[min(len(asked), len(statuses)) - 1], json={"version": "0.24.0"})

    return endpoint("http://llm", handler), asked


@pytest.mark.parametrize("status", [408, 429, 500, 502, 503])
async def test_a_passing_error_does_not_decide_whether_a_server_is_ollama(status):
    server, _ = answering(status, 200)
    with pytest.raises(ModelError, match=str(status)):
        await server.is_ollama()
    assert await server.is_ollama()


async def test_a_gateway_that_answers_503_to_unknown_paths_can_be_used_and_is_asked_again():
    server, _ = answering(503, 503, 503, 200)
    with pytest.raises(ModelError):
        await server.is_ollama()
    assert [await server.is_ollama() for _ in range(3)] == [False, False, True]


@pytest.mark.parametrize("status", [401, 404])
async def test_a_server_that_denied_being_ollama_is_asked_again_only_after_minutes(status):
    server, asked = answering(status, 200)
    with simulated_time():
        assert not await server.is_ollama() and not await server.is_ollama()
        assert len(asked) == 1
        await asyncio.sleep(301)
        assert await server.is_ollama()
