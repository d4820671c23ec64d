"""Connector: the LLM has answered, and in `Pipelines` through a connector that matches the spec."""

from collections.abc import Awaitable, Callable
from functools import partial

from hybridrag import chat
from hybridrag.endpoints import Endpoint
from hybridrag.errors import Unavailable
from hybridrag.layout import fingerprint
from hybridrag.ml import MlModel
from hybridrag.opensearch import Json
from hybridrag.spec import Llm, seconds
from hybridrag_operator.findings import Cause, Drift, Findings, Refused, Remedy, Waiting, report_progress
from hybridrag_operator.stack import Stack
from hybridrag_operator.steps.local_model import LOADED, is_busy, redeploy, retire

SUBJECT = "The LLM"
CONNECTOR = "The LLM's connector"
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

    async def create(connector_id: str | None) -> str:
        # ML Commons refuses a connector with no credential, even for a server that needs none.
        body = wanted | {"credential": {"key": endpoint.api_key or "none"}}
        connector_id = connector_id or await ml.create_connector(body)
        remote = {"name": ml.llm_name, "function_name": "remote", "connector_id": connector_id}
        model_id = await ml.register(ml.llm_name, remote)
        await ml.deploy(model_id)
        return model_id

    if not model:
        problem = "has no model" if matching else "differs from the spec" if connectors else "is missing"
        yield Drift(CONNECTOR, problem, {"create it": partial(create, next(iter(matching), None))})
        return

    async def ask(model_id: str = model.id) -> None:
        limit = seconds(llm.timeout) + 5
        call = partial(chat.through_connector, stack.opensearch, model_id, endpoint, GREETING, limit)
        await _prove(stack, fingerprint(model_id, listed), call)

    async def reload() -> None:
        await redeploy(stack, model.id)
        await ask()

    async def replace() -> None:
        await ml.delete_model(model)
        for connector_id in matching:
            await ml.delete_connector(connector_id)
        await ask(await create(None))

    further: dict[str, Remedy] = {"deploy its model again": reload, "replace it": replace}
    if is_busy(model):
        yield Waiting(CONNECTOR, f"{CONNECTOR} is being deployed.")
    elif model.state not in LOADED:
        yield Drift(CONNECTOR, f"has its model in state {model.state}", further)
    elif stack.memory.llm_proof != fingerprint(model.id, listed):
        yield Drift(
            CONNECTOR, "has not brought an answer yet", {"ask through it": ask} | further, Cause.CHANGE
        )
    else:
        stack.llm_model_id = model.id
        async for finding in _leftovers(stack, model, connectors):
            yield finding


def _matches(actual: Json, wanted: Json) -> bool:
    # The operator never updates one, and an edit of the credential shows in nothing but the time.
    return (
        actual.get("created_time") == actual.get("last_updated_time")
        and wanted["client_config"].items() <= actual.get("client_config", {}).items()
        and all(actual.get(key) == wanted[key] for key in ("description", "actions", "parameters"))
    )


async def _leftovers(stack: Stack, current: MlModel | None, connectors: dict[str, Json]) -> Findings:
    inventory = await stack.inventory()
    models = inventory.of(stack.ml.llm_name)
    async for finding in retire(stack, [m for m in models if m != current], "was replaced", Cause.CHANGE):
        yield finding
    for id in connectors.keys() - {model.connector_id for model in models}:
        remedy = {"delete it": partial(stack.ml.delete_connector, id)}
        yield Drift(f"Connector {id}", "is not used", remedy, Cause.CHANGE)


async def _prove(stack: Stack, proof: str, call: Callable[[], Awaitable[Json]]) -> None:
    if not chat.reply_text(await call()).strip():
        raise Refused("The LLM gave an empty reply. If it is a thinking model, raise spec.answers.maxTokens.")
    stack.memory.llm_proof = proof


async def _pull(endpoint: Endpoint) -> None:
    async for share in endpoint.pull():
        report_progress(f"{share:.0%}")
