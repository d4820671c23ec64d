"""The LLM inside ML Commons: one connector that matches the spec, and its model, deployed."""

from functools import partial

from hybridrag.engines.pipelines.connector import through_connector
from hybridrag.engines.pipelines.ml_commons import LOADED, MlModel
from hybridrag.spec import Llm, Spec, seconds
from hybridrag.values import Json, fingerprint
from hybridrag_operator.engines.llm import GREETING, LlmSetUp, prove
from hybridrag_operator.engines.pipelines.local_model import is_busy, redeploy, retire
from hybridrag_operator.engines.pipelines.stored import connectors_of, inventory_of, ml_commons
from hybridrag_operator.findings import Cause, Drift, Findings, Remedy, Waiting
from hybridrag_operator.observation.facts import LlmAnswered
from hybridrag_operator.observation.stack import Stack

CONNECTOR = "The LLM's connector"


def connector_llm(spec: Spec) -> Llm | None:
    """The LLM that needs a connector. A stack that is leaving `Pipelines` already calls its LLM itself."""
    return spec.llm if spec.inference == "Pipelines" else None


async def observe(stack: Stack, set_up: LlmSetUp) -> Findings:
    endpoint, listed = set_up.endpoint, set_up.is_listed
    ml = ml_commons(stack)
    connectors = await connectors_of(stack)
    matching = [
        id for id, actual in connectors.items() if any(_matches(actual, one) for one in set_up.connectors)
    ]
    model = next((m for m in (await inventory_of(stack)).of(ml.llm_name) if m.connector_id in matching), None)

    async def create(connector_id: str | None) -> str:
        if not connector_id:
            # ML Commons refuses a connector with no credential, even for a server that needs none.
            credential = {"credential": {"key": endpoint.api_key or "none"}}
            connector_id = await ml.create_connector(await set_up.accepted_connector() | credential)
        remote = {"name": ml.llm_name, "function_name": "remote", "connector_id": connector_id}
        model_id = await ml.register(ml.llm_name, remote)
        await ml.deploy(model_id)
        return model_id

    if not model:
        problem = "has no model" if matching else "differs from the spec" if connectors else "is missing"
        yield Drift(CONNECTOR, problem, {"create it": partial(create, next(iter(matching), None))})
        return

    async def ask(model_id: str = model.id) -> None:
        limit = seconds(set_up.llm.timeout) + 5
        completion = await through_connector(stack.opensearch, model_id, endpoint, GREETING, limit)
        prove(stack, fingerprint(model_id, listed), completion)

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
        # A restart leaves this state when ML Commons does not redeploy the model itself. That is no repair.
        cause = Cause.CHANGE if model.state == "DEPLOY_FAILED" else Cause.DAMAGE
        yield Drift(CONNECTOR, f"has its model in state {model.state}", further, cause)
    elif stack.memory.llm_proof != fingerprint(model.id, listed):
        yield Drift(
            CONNECTOR, "has not brought an answer yet", {"ask through it": ask} | further, Cause.CHANGE
        )
    else:
        stack.facts.publish(LlmAnswered(model.id))
        async for finding in unused(stack, model, connectors):
            yield finding


def _matches(actual: Json, wanted: Json) -> bool:
    # The operator never updates one, and an edit of the credential shows in nothing but the time.
    return (
        actual.get("created_time") == actual.get("last_updated_time")
        and wanted["client_config"].items() <= actual.get("client_config", {}).items()
        and all(actual.get(key) == wanted[key] for key in ("description", "actions", "parameters"))
    )


async def unused(stack: Stack, current: MlModel | None, connectors: dict[str, Json]) -> Findings:
    """The LLM's models other than `current`, and connectors that no model uses."""
    ml = ml_commons(stack)
    models = (await inventory_of(stack)).of(ml.llm_name)
    async for finding in retire(stack, [m for m in models if m != current], "was replaced", Cause.CHANGE):
        yield finding
    for id in connectors.keys() - {model.connector_id for model in models}:
        remedy = {"delete it": partial(ml.delete_connector, id)}
        yield Drift(f"Connector {id}", "is not used", remedy, Cause.CHANGE)
