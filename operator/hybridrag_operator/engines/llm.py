"""Proving that the LLM answers, once for each way that it is set up."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from hybridrag.models import chat
from hybridrag.models.endpoints import Endpoint
from hybridrag.spec import Llm
from hybridrag.values import Json
from hybridrag_operator.observation.findings import Refused
from hybridrag_operator.observation.stack import Stack

SUBJECT = "The LLM"
GREETING = {"messages": [{"role": "user", "content": "Reply with the one word: ready"}]}


@dataclass(frozen=True)
class LlmSetUp:
    """How the LLM is called."""

    llm: Llm
    endpoint: Endpoint
    defaults: Json
    """Sent with each request."""
    connector: Json
    """All of the above as ML Commons takes it. In every engine, a change to it calls for a new proof."""
    is_listed: bool
    """False if its server lists models, and this one is not among them."""


async def prove(stack: Stack, proof: str, call: Callable[[], Awaitable[Json]]) -> None:
    if not chat.reply_text(await call()).strip():
        raise Refused("The LLM gave an empty reply. If it is a thinking model, raise spec.answers.maxTokens.")
    stack.memory.llm_proof = proof
