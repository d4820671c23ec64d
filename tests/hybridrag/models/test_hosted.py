import httpx
import pytest

from hybridrag.answers.replies import JSON
from hybridrag.api.client import Client
from hybridrag.errors import ModelError
from hybridrag.models.addresses import address
from hybridrag.models.chat import CutOff, format_choices
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import Http
from testkit.double.hosted import (
    KEY,
    PRIVATE,
    PROVIDERS,
    Anthropic,
    Azure,
    Gateway,
    Gemini,
    OpenAi,
    Refusal,
    Together,
)
from testkit.double.ollama import Ollama
from testkit.double.queries import embed

QUESTION = [{"role": "user", "content": "Ready?"}]
AZURE = "https://acme.openai.azure.com"


def client_of(transport, url="http://llm", key=KEY, **llm):
    model = {"url": url, "model": "chat", "apiKeySecret": {"name": "llm"}}
    spec = {"inference": "Direct", "embedding": model, "llm": model | llm}
    return Client(Config(name="a", namespace="b", spec=spec), lambda _: key, http=Http(transport))


def hosted(server, **changes):
    return client_of(server, **{"url": server.origin + server.path, "model": server.model} | changes)


def parameters(chat):
    return {name: value for name, value in chat.items() if name not in ("model", "messages")}


async def error_of(client):
    with pytest.raises(ModelError) as raised:
        await client.generate(QUESTION)
    assert PRIVATE not in str(raised.value)
    return raised.value


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_provider_answers_in_json_and_refuses_only_the_first_request(provider):
    client = hosted(server := provider())
    assert await client.endpoint(client.llm).problem() is None
    assert await client.generate(QUESTION, schema=JSON.schema(3)) == "ready"
    refusals = server.refusals
    assert await client.generate(QUESTION, schema=JSON.schema(5)) == "ready"
    assert await client.generate(QUESTION) == "ready"
    assert server.refusals == refusals
    assert ["response_format" in chat for chat in server.chats] == [True, True, False]


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        (Gateway, {"temperature": 0, "max_tokens": 512}),
        (Anthropic, {"max_tokens": 4608}),
        (Gemini, {"max_tokens": 4608}),
        (OpenAi, {"max_completion_tokens": 4608}),
        (Azure, {"max_completion_tokens": 4608}),
    ],
)
async def test_every_request_has_a_token_limit_with_room_for_a_model_that_thinks(provider, sent):
    await hosted(server := provider()).generate(QUESTION)
    assert parameters(server.chats[0]) == sent


async def test_ollama_gets_temperature_zero_and_max_tokens_and_does_not_think():
    await client_of(ollama := Ollama()).generate(QUESTION)
    assert parameters(ollama.chats[0]) == {"temperature": 0, "max_tokens": 512, "reasoning_effort": "none"}


@pytest.mark.parametrize("provider", [OpenAi, Gemini])
async def test_a_limit_that_thinking_used_up_gives_an_empty_reply_that_is_cut_off(provider):
    reply = await hosted(provider(), parameters={"max_completion_tokens": 50}).generate(QUESTION)
    assert reply == "" and isinstance(reply, CutOff)


@pytest.mark.parametrize(
    ("provider", "name"), [(OpenAi, "max_tokens"), (Anthropic, "temperature"), (Gateway, "top_k")]
)
async def test_a_refused_parameter_of_the_users_is_named_and_not_changed(provider, name):
    error = await error_of(hosted(server := provider(), parameters={"max_tokens": 9, name: 0}))
    assert f'the parameter "{name}". Set spec.llm.parameters' in str(error)
    assert error.status in (400, 422) and server.refusals == 1


@pytest.mark.parametrize(
    ("message", "param", "advice"),
    [
        ("'max_tokens' is too large. This model's maximum context length is 4096", None, "contextTokens"),
        ("max_tokens is too large: 512", "max_tokens", "Lower spec.answers.maxTokens"),
        ("max_tokens or model output limit was reached.", None, "Raise spec.answers.maxTokens"),
        ("Bad role in a question on temperature", "messages", '"messages"'),
        ("Unknown parameter", "never_sent", "Its log has the reason"),
    ],
)
async def test_a_400_that_other_parameters_cannot_cure_is_explained_and_not_retried(message, param, advice):
    class Refusing(Gateway):
        def check(self, body):
            raise Refusal(400, message, param)

    error = await error_of(hosted(server := Refusing()))
    assert advice in str(error) and "never_sent" not in str(error)
    assert (error.status, server.refusals) == (400, 1)


async def test_a_refusal_that_no_choice_cures_changes_nothing_for_later_requests():
    client = hosted(server := Gateway())

    def refuse(body):
        raise Refusal(400, f"Bad request: {body}")

    server.check = refuse
    await error_of(client)
    del server.check
    await client.generate(QUESTION)
    assert parameters(server.chats[0]) == {"temperature": 0, "max_tokens": 512}


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_wrong_key_shows_without_generating(provider):
    client = hosted(provider(), key="wrong")
    with pytest.raises(ModelError, match=r"Check spec\.llm\.apiKeySecret"):
        await client.endpoint(client.llm).models()


async def test_a_model_that_is_listed_with_its_date_is_found_and_a_missing_one_is_not():
    for model, is_missing in [("claude-haiku-4-5", False), ("claude-haiku-9", True)]:
        client = hosted(Anthropic(), model=model)
        assert bool(await client.endpoint(client.llm).problem()) == is_missing


async def test_a_list_of_models_may_be_a_bare_array():
    client = hosted(Together())
    assert await client.endpoint(client.llm).models() == [Together.model]


@pytest.mark.parametrize(("status", "listing"), [(200, {"data": [], "has_more": True}), (400, {})])
async def test_a_list_that_is_partial_or_refused_does_not_show_a_model_to_be_missing(status, listing):
    client = client_of(httpx.MockTransport(lambda _: httpx.Response(status, json=listing)))
    assert await client.endpoint(client.llm).problem() is None


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_each_text_gets_its_own_vector(provider):
    client, texts = hosted(provider()), ["bees", "tides", "yeast"]
    assert await client.endpoint(client.spec.embedding).embed(texts, 1) == [embed("words", t) for t in texts]


async def test_too_few_vectors_are_an_error():
    reply = httpx.Response(200, json={"data": [{"index": 1, "embedding": [1.0]}]})
    client = client_of(httpx.MockTransport(lambda _: reply))
    with pytest.raises(ModelError, match="OpenAI's format"):
        await client.endpoint(client.spec.embedding).embed(["bees", "tides"], 1)


@pytest.mark.parametrize(
    ("written", "called"),
    [
        ("", "/openai/v1/chat/completions"),
        ("/openai/v1/", "/openai/v1/chat/completions"),
        ("/openai/v1?api-version=preview", "/openai/v1/chat/completions?api-version=preview"),
        ("/openai/responses?api-version=2025-04-01-preview", "/openai/v1/chat/completions"),
        ("/openai/deployments/d", "/openai/deployments/d/chat/completions?api-version=2024-10-21"),
        ("/openai/deployments/d/chat/completions?api-version=1",) * 2,
    ],
)
def test_azures_url_works_as_its_portal_or_its_sdk_gives_it(written, called):
    assert address(AZURE + written, "/chat/completions") == AZURE + called


def test_a_property_that_is_named_like_a_bound_stays_in_a_loosened_schema():
    schema = {"type": "object", "properties": {"minimum": {"type": "number", "minimum": 0}}}
    loose = format_choices(schema)[-1]["response_format"]["json_schema"]["schema"]
    assert loose == {"type": "object", "properties": {"minimum": {"type": "number"}}}
