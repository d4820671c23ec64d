"""A request to an LLM and its reply, in OpenAI's format."""

from typing import Literal, TypedDict

from hybridrag.errors import ModelError
from hybridrag.values import Json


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
