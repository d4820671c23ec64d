"""Requests to an LLM and its replies, in OpenAI's format.

Servers differ in the parameters that they take. Neither the address nor the model's name tells which: a
gateway hides the first, and Azure the second. So each form of a request is tried until one is accepted.
"""

import re
from collections.abc import Awaitable, Callable
from typing import Any, Literal, TypedDict

from hybridrag.errors import ModelError
from hybridrag.models.endpoints import Endpoint
from hybridrag.values import Json

DEFAULT_NAMES = ("temperature", "max_tokens", "max_completion_tokens", "reasoning_effort")
THINKING_TOKENS = 4096
"""These tokens are added to the limit of a hosted reasoning model, whose thinking counts against it."""
THINKS = re.compile(r"(^|/)(gemini-|gpt-[5-9]|o\d)")
"""Gemini and some gateways refuse nothing, so only the name shows that these models think."""
BOUNDS = {"minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum", "multipleOf"}


class Message(TypedDict):
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str


class CutOff(str):
    """The text of a reply that the token limit ended."""


def reply_text(completion: Json) -> str:
    try:
        choice = completion["choices"][0]
        # Gemini leaves the content out when thinking has used up the limit.
        content = choice["message"].get("content") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
    except (LookupError, TypeError, AttributeError):
        raise ModelError(
            "The LLM does not answer in OpenAI's format. Check spec.llm.url.", status=406
        ) from None
    return CutOff(content) if choice.get("finish_reason") == "length" else str(content)


async def default_choices(endpoint: Endpoint, max_tokens: int) -> list[Json]:
    if endpoint.parameters is not None:
        return [endpoint.parameters]
    plain = {"temperature": 0, "max_tokens": max_tokens}
    if await endpoint.is_ollama():
        # A thinking model can spend its whole reply on reasoning. Hosted servers refuse this switch.
        return [plain | {"reasoning_effort": "none"}]
    # The newer name comes last, since a server that does not know it may ignore it and set no limit.
    thinking: list[Json] = [
        {name: max_tokens + THINKING_TOKENS} for name in ("max_tokens", "max_completion_tokens")
    ]
    return thinking if THINKS.search(endpoint.model) else [plain, *thinking]


def format_choices(schema: Json) -> list[Json]:
    """Lists the ways to ask for a schema. Small models need its bounds, and some hosted ones refuse them."""
    shapes = [schema] if (loose := _unbounded(schema)) == schema else [schema, loose]
    named = [{"name": "reply", "strict": True, "schema": shape} for shape in shapes]
    return [{"response_format": {"type": "json_schema", "json_schema": shape}} for shape in named]


def _unbounded(node: Any) -> Any:
    if isinstance(node, list):
        return [_unbounded(item) for item in node]
    if not isinstance(node, dict):
        return node
    dropped = BOUNDS | {"enum"} if node.get("type") in ("integer", "number") else BOUNDS
    # Where the value is an object, the key is a property's name and no keyword.
    return {
        key: _unbounded(value) for key, value in node.items() if key not in dropped or isinstance(value, dict)
    }


async def first_accepted(
    endpoint: Endpoint, choices: list[Json], send: Callable[[Json], Awaitable[Json]]
) -> tuple[Json, Json]:
    """Sends each choice until the server takes one, and gives it with the reply. Later calls start there."""
    topic = tuple(choices[0])
    position = min(endpoint.accepted.get(topic, 0), len(choices) - 1)
    while True:
        try:
            reply = await send(choices[position])
        except ModelError as error:
            if error.parameter not in choices[position] or position == len(choices) - 1:
                raise
            position += 1
        else:
            endpoint.accepted[topic] = max(position, endpoint.accepted.get(topic, 0))
            return choices[position], reply
