import socket

import httpx
import pytest

from hybridrag.api.client import Client
from hybridrag.errors import ModelError
from hybridrag.models.endpoints import api_base
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import Http


def endpoint(url, handler):
    config = Config(name="a", namespace="b", spec={"llm": {"url": url, "model": "qwen3.5:9b"}})
    client = Client(config, http=Http(httpx.MockTransport(handler)))
    return client.endpoint(client.llm)


@pytest.mark.parametrize("end", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/api/chat"])
def test_ollamas_url_works_however_it_ends(end):
    assert api_base(f"http://ollama:11434{end}") == "http://ollama:11434/v1"


def test_a_hosted_servers_own_version_is_kept():
    assert api_base("https://example.com/v1beta/openai/") == "https://example.com/v1beta/openai"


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
