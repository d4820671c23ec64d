"""The driver of `Direct`, whose models are on servers that the operator can only ask."""

from collections.abc import AsyncIterator

from hybridrag.errors import ModelError, Unavailable
from hybridrag.index.layout import SIGNATURE_TEXT, Embedder
from hybridrag.values import fingerprint
from hybridrag_operator.engines.base import EngineDriver
from hybridrag_operator.engines.llm import SUBJECT, LlmSetUp, prove
from hybridrag_operator.findings import Blocked, Cause, Drift, Finding, Findings, Waiting
from hybridrag_operator.observation.facts import LiveModel, LlmAnswered
from hybridrag_operator.observation.stack import Stack

PROBE_TIMEOUT = 30


class DirectDriver(EngineDriver):
    """Checks that the model servers answer."""

    async def observe_model(self, stack: Stack, embedder: Embedder) -> AsyncIterator[Finding | LiveModel]:
        endpoint = stack.client.endpoint(embedder)
        try:
            [vector] = await endpoint.embed([SIGNATURE_TEXT], PROBE_TIMEOUT)
            is_new = all(index.meta.embedder.weights != embedder.weights for index in stack.catalogue.indexes)
            if is_new and not await endpoint.can_embed():
                yield Blocked(
                    f'"{embedder.model}" is not an embedding model. Set spec.embedding.model to one.'
                )
            else:
                yield LiveModel(None, vector)
        except Unavailable as error:
            is_missing = isinstance(error, ModelError) and error.status == 404
            message = endpoint.lacks_model(await endpoint.models()) if is_missing else str(error)
            yield Waiting(f"Model {embedder.model}", message, error=error)

    async def observe_llm(self, stack: Stack, set_up: LlmSetUp) -> Findings:
        proof = fingerprint(set_up.connectors, set_up.is_listed)
        if stack.memory.llm_proof == proof:
            stack.facts.publish(LlmAnswered())
            return

        async def ask() -> None:
            _, completion = await set_up.greet()
            prove(stack, proof, completion)

        yield Drift(SUBJECT, "has not answered yet", {"ask it": ask}, Cause.CHANGE)

    def is_answering(self, stack: Stack) -> bool:
        return stack.facts.get(LlmAnswered) is not None
