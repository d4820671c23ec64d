"""Connector: the LLM has answered, by the road that its engine takes."""

from functools import partial

from hybridrag.engines.pipelines.connector import connector_body
from hybridrag.errors import Unavailable
from hybridrag.models.chat import default_choices
from hybridrag.models.endpoints import Endpoint
from hybridrag.values import fingerprint
from hybridrag_operator.engines.llm import SUBJECT, LlmSetUp
from hybridrag_operator.engines.registry import driver_of
from hybridrag_operator.findings import Drift, Findings, Waiting, report_progress
from hybridrag_operator.observation.stack import Stack


async def observe(stack: Stack) -> Findings:
    llm, driver = stack.spec.llm, driver_of(stack.spec)
    if not llm:
        for finding in await driver.unused_llm(stack):
            yield finding
        return

    endpoint = stack.client.endpoint(llm)
    try:
        # Listing is free. Generating would keep a large model loaded, or run up a bill.
        offered = await endpoint.models()
        is_listed = offered is None or endpoint.offered_in(offered)
        is_lacking = not is_listed and await endpoint.is_ollama()
        choices = await default_choices(endpoint, stack.spec.answers.max_tokens)
        connectors = [connector_body(llm, endpoint, defaults) for defaults in choices]
    except Unavailable as error:
        stack.memory.llm_proof = None
        yield Waiting(SUBJECT, str(error), error=error)
        return
    if is_lacking:
        stack.memory.llm_proof = None
        if llm.pull:
            yield Drift(f"Model {llm.model}", "is not in Ollama", {"pull it": partial(_pull, endpoint)})
        else:
            yield Waiting(SUBJECT, endpoint.lacks_model(offered))
        return

    # A connector never gives its credential back, so its description holds a fingerprint.
    for connector in connectors:
        connector["description"] = fingerprint(connector, stack.config.prefix, endpoint.api_key)
    async for finding in driver.observe_llm(stack, LlmSetUp(llm, endpoint, choices, connectors, is_listed)):
        yield finding


async def _pull(endpoint: Endpoint) -> None:
    async for share in endpoint.pull():
        report_progress(f"{share:.0%}")
