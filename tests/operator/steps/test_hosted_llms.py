import asyncio
import socket

import pytest

from testkit.double.hosted import KEY, PRIVATE, PROVIDERS, AzureDeployment, OpenAi
from testkit.double.loopback import serve
from testkit.rig.rig import on_double

QUESTION = [{"role": "user", "content": "What is ${parameters.format_member}?"}]
BOUNDED = {"type": "array", "items": {"type": "integer", "enum": [1, 2]}, "maxItems": 2}


@pytest.fixture
def no_lookups(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", ("10.0.0.1", 0))])


def llm(rig, server, origin=None):
    rig.secret("llm", {"key": KEY})
    url = (origin or server.origin) + server.path
    return {"url": url, "model": server.model, "apiKeySecret": {"name": "llm", "key": "key"}}


async def assert_answers(stack, server):
    assert await stack.client.generate(QUESTION) == "ready"
    assert "response_format" not in server.chats[-1]
    assert await stack.client.generate(QUESTION, schema=BOUNDED) == "ready"
    assert server.chats[-1]["response_format"]["json_schema"]["schema"]["type"] == "array"
    assert server.chats[-1]["messages"] == QUESTION


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_connector_is_made_once_with_what_the_provider_takes(provider, no_lookups):
    async with on_double(server := provider()) as rig:
        stack = await rig.apply(llm=llm(rig, server), sources=[]).ready()
        calls = len(server.chats), server.refusals
        rig.operator.crash()
        await asyncio.sleep(30)
        assert (len(server.chats), server.refusals) == calls, "a restart asks nothing again"
        assert sum(write.endswith("connectors/_create") for write in rig.operator.writes) == 1
        assert stack.holds("Ready")
        await assert_answers(stack, server)


async def test_in_direct_a_hosted_llm_and_embedder_become_ready():
    async with on_double(server := AzureDeployment()) as rig:
        model = llm(rig, server)
        stack = await rig.apply(inference="Direct", llm=model, embedding=model | {"archive": None}).ready()
        await assert_answers(stack, server)


async def test_the_status_names_a_parameter_that_the_llm_refuses_through_the_connector(no_lookups):
    async with on_double(server := OpenAi()) as rig:
        stack = rig.apply(llm=llm(rig, server) | {"parameters": {"max_tokens": 9}}, sources=[])
        await stack.until(lambda: '"max_tokens". Set spec.llm.parameters' in stack.message)
        assert not any(PRIVATE in status.model_dump_json() for status in stack.statuses)


@pytest.mark.parametrize("servers", ["real"], indirect=True)
async def test_ml_commons_reaches_a_hosted_llm_for_plain_clients_too(rig):
    async with serve(server := AzureDeployment()) as origin:
        stack = await rig.apply(llm=llm(rig, server, origin)).ready()
        await assert_answers(stack, server)
        search = {
            "query": {"match": {"body": "honey"}},
            "ext": {"generative_qa_parameters": {"llm_question": "Where is honey kept?"}},
        }
        found = await stack.opensearch.search(
            index=stack.alias, body=search, params={"search_pipeline": f"{stack.alias}.rag"}
        )
        assert found["ext"]["retrieval_augmented_generation"]["answer"] == "ready"
