"""Connector: the LLM has answered, and in `Pipelines` through a connector that matches the spec."""

from collections.abc import Awaitable, Callable
from functools import partial

from hybridrag import chat
from hybridrag.endpoints import Endpoint
from hybridrag.errors import ModelError, Unavailable
from hybridrag.layout import fingerprint
from hybridrag.ml import MlModel
from hybridrag.opensearch import Json
from hybridrag.spec import Llm, seconds
from hybridrag_operator.findings import Cause, Drift, Findings, Remedy, Waiting, report_progress
from hybridrag_operator.stack import Stack
from hybridrag_operator.steps.local_model import LOADED, redeploy, retire

SUBJECT = "The LLM"
GREETING = {"messages": [{"role": "user", "content": "Reply with the one word: ready"}]}


async def observe(stack: Stack) -> Findings:
    llm, through_opensearch = stack.spec.llm, stack.spec.inference == "Pipelines"
    if not llm:
        if through_opensearch:
            async for finding in _leftovers(stack, None, await stack.ml.connectors()):
                yield finding
        return

    endpoint = stack.client.endpoint(llm)
    try:
        # Listing is free. Generating would keep a large model loaded, or run up a bill.
        offered = await endpoint.models()
        listed = offered is None or endpoint.offered_in(offered)
        lacking = not listed and await endpoint.is_ollama()
        defaults = await chat.request_defaults(llm, stack.spec.answers.max_tokens, endpoint)
        connector = chat.connector(llm, endpoint, defaults)
    except Unavailable as error:
        stack.memory.llm_proof = None
        yield Waiting(SUBJECT, str(error))
        return
    if lacking:
        stack.memory.llm_proof = None
        if llm.pull:
            yield Drift(f"Model {llm.model}", "is not in Ollama", {"pull it": partial(_pull, endpoint)})
        else:
            yield Waiting(SUBJECT, endpoint.lacks_model(offered))
        return

    # A connector never gives its credential back, so its description holds a fingerprint.
    connector["description"] = fingerprint(connector, stack.config.prefix, endpoint.api_key)
    if through_opensearch:
        async for finding in _in_ml_commons(stack, llm, endpoint, connector, listed):
            yield finding
    else:
        proof = fingerprint(connector, listed)
        stack.answering = stack.memory.llm_proof == proof
        if not stack.answering:
            ask = partial(
                _prove, stack, proof, partial(endpoint.chat, defaults | GREETING, seconds(llm.timeout))
            )
            yield Drift(SUBJECT, "has not answered yet", {"ask it": ask}, Cause.CHANGE)


async def _in_ml_commons(stack: Stack, llm: Llm, endpoint: Endpoint, wanted: Json, listed: bool) -> Findings:
    ml, connectors = stack.ml, await stack.ml.connectors()
    matching = [id for id, actual in connectors.items() if _matches(actual, wanted)]
    model = next((m for m in (await stack.inventory()).of(ml.llm_name) if m.connector_id in matching), None)

    async def create() -> None:
        # ML Commons refuses a connector with no credential, even for a server that needs none.
        body = wanted | {"credential": {"key": endpoint.api_key or "none"}}
        connector_id = matching[0] if matching else await ml.create_connector(body)
        remote = {"name": ml.llm_name, "function_name": "remote", "connector_id": connector_id}
        await ml.deploy(await ml.register(ml.llm_name, remote))

    if not model:
        problem = "has no model" if matching else "differs from the spec" if connectors else "is missing"
        yield Drift(f"Connector {wanted['description'][:6]}", problem, {"create it": create})
        return

    proof = fingerprint(model.id, listed)
    call = partial(
        chat.through_connector, stack.opensearch, model.id, endpoint, GREETING, seconds(llm.timeout) + 5
    )
    ask = partial(_prove, stack, proof, call)

    async def reload() -> None:
        await redeploy(stack, model.id)
        await ask()

    async def replace() -> None:
        await ml.delete_model(model)
        for connector_id in matching:
            await ml.delete_connector(connector_id)
        matching.clear()
        await create()

    further: dict[str, Remedy] = {
        "deploy the connector's model again": reload,
        "replace the connector": replace,
    }
    if model.state not in LOADED:
        yield Drift(SUBJECT, f"has its connector's model in state {model.state}", further)
    elif stack.memory.llm_proof != proof:
        yield Drift(
            SUBJECT, "has not answered through the connector yet", {"ask it": ask} | further, Cause.CHANGE
        )
    else:
        stack.llm_model_id = model.id
        async for finding in _leftovers(stack, model, connectors):
            yield finding


def _matches(actual: Json, wanted: Json) -> bool:
    timeouts = wanted["client_config"].items() <= actual.get("client_config", {}).items()
    return timeouts and all(
        actual.get(key) == wanted[key] for key in ("description", "actions", "parameters")
    )


async def _leftovers(stack: Stack, current: MlModel | None, connectors: dict[str, Json]) -> Findings:
    inventory = await stack.inventory()
    models = inventory.of(stack.ml.llm_name)
    async for finding in retire(stack, [m for m in models if m != current], "was replaced", Cause.DAMAGE):
        yield finding
    for id in connectors.keys() - {model.connector_id for model in models}:
        yield Drift(f"Connector {id}", "is not used", {"delete it": partial(stack.ml.delete_connector, id)})


async def _prove(stack: Stack, proof: str, call: Callable[[], Awaitable[Json]]) -> None:
    if not chat.reply_text(await call()).strip():
        raise ModelError(
            "The LLM gave an empty reply. If it is a thinking model, raise spec.answers.maxTokens."
        )
    stack.memory.llm_proof = proof


async def _pull(endpoint: Endpoint) -> None:
    async for share in endpoint.pull():
        report_progress(f"{share:.0%}")
