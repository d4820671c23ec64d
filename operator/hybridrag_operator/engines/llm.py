"""Proving that the LLM answers, once for each way that it is set up."""

from dataclasses import dataclass

from hybridrag.models import chat
from hybridrag.models.chat import first_accepted
from hybridrag.models.endpoints import Endpoint
from hybridrag.spec import Llm, seconds
from hybridrag.values import Json
from hybridrag_operator.findings import Refused
from hybridrag_operator.observation.stack import Stack

SUBJECT = "The LLM"
GREETING = {"messages": [{"role": "user", "content": "Reply with the one word: ready"}]}


@dataclass(frozen=True)
class LlmSetUp:
    """How the LLM is called."""

    llm: Llm
    endpoint: Endpoint
    choices: list[Json]
    """What may be sent with each request. The first that the server takes is used."""
    connectors: list[Json]
    """Each choice as ML Commons takes it. In every engine, a change to these calls for a new proof."""
    is_listed: bool
    """Whether its server lists this model, or lists no models at all."""

    async def greet(self) -> tuple[Json, Json]:
        """Asks the LLM directly. Gives the choice that it took, and its reply."""
        limit = seconds(self.llm.timeout)
        return await first_accepted(
            self.endpoint, self.choices, lambda defaults: self.endpoint.chat(defaults | GREETING, limit)
        )

    async def accepted_connector(self) -> Json:
        """A connector cannot try again in another way, and plain OpenSearch clients call it too."""
        if len(self.choices) == 1:
            return self.connectors[0]
        defaults, _ = await self.greet()
        return self.connectors[self.choices.index(defaults)]


def prove(stack: Stack, proof: str, completion: Json) -> None:
    if not chat.reply_text(completion).strip():
        raise Refused("The LLM gave an empty reply. If it is a thinking model, raise spec.answers.maxTokens.")
    stack.memory.llm_proof = proof
