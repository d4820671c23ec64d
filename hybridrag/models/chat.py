"""A request to an LLM and its reply, in OpenAI's format."""

from typing import Literal, TypedDict

from hybridrag.errors import ModelError
from hybridrag.models.endpoints import Endpoint
from hybridrag.spec import Llm
from hybridrag.values import Json


class Message(TypedDict):
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str


async def request_defaults(llm: Llm, max_tokens: int, endpoint: Endpoint) -> Json:
    if llm.parameters is not None:
        return llm.parameters
    # A thinking model can spend its whole reply on reasoning. Hosted servers refuse this switch.
    no_thinking = {"reasoning_effort": "none"} if await endpoint.is_ollama() else {}
    return {"temperature": 0, "max_tokens": max_tokens} | no_thinking


class CutOff(str):
    """The text of a reply that the token limit ended."""


def reply_text(completion: Json) -> str:
    try:
        choice = completion["choices"][0]
        text = str(choice["message"]["content"] or "")
    except (LookupError, TypeError):
        raise ModelError(
            "The LLM does not answer in OpenAI's format. Check spec.llm.url.", status=406
        ) from None
    return CutOff(text) if choice.get("finish_reason") == "length" else text
