"""The connector by which ML Commons calls the LLM."""

import json
import re

from opensearchpy import AsyncOpenSearch, ConnectionTimeout, TransportError

from hybridrag.errors import ConnectorError, ModelError
from hybridrag.models.addresses import address, key_header
from hybridrag.models.chat import DEFAULT_NAMES
from hybridrag.models.endpoints import Endpoint
from hybridrag.opensearch.replies import explain, failure_of, http_status
from hybridrag.spec import Llm, seconds
from hybridrag.values import Json

# A template has no conditions, and Anthropic refuses every format but a schema. So the body has a slot
# that is empty unless a request points it at this member, whose quotes a request could not carry.
FORMAT_MEMBER = '"response_format": ${parameters.response_format}, '


def _inert(value: object) -> str:
    """Encodes a value as JSON in which ML Commons finds no `${parameters.x}` to expand."""
    return json.dumps(value).replace("$", "\\u0024")


def connector_body(llm: Llm, endpoint: Endpoint, defaults: Json) -> Json:
    """Builds the connector's definition, without its name and credential."""
    # The model's name is literal, so whatever `llm_model` a client sends is harmless.
    fixed = _inert(defaults | {"model": llm.model})[:-1]
    body = fixed + ', ${parameters.format_slot}"messages": ${parameters.messages}}'
    headers = {"Content-Type": "application/json"}
    if endpoint.api_key:
        headers |= key_header(llm.url, "${credential.key}")
    return {
        "protocol": "http",
        "parameters": {
            "format_slot": "",
            "format_member": FORMAT_MEMBER,
            "skip_validating_missing_parameters": "true",
        },
        "client_config": {"connection_timeout": 10, "read_timeout": seconds(llm.timeout)},
        "actions": [
            {
                "action_type": "PREDICT",
                "method": "POST",
                "url": address(llm.url, "/chat/completions"),
                "headers": headers,
                "request_body": body,
            }
        ],
    }


async def through_connector(
    opensearch: AsyncOpenSearch, model_id: str, endpoint: Endpoint, request: Json, timeout: float
) -> Json:
    body = {"parameters": {name: _inert(value) for name, value in request.items()}}
    if "response_format" in request:
        body["parameters"]["format_slot"] = "${parameters.format_member}"
    try:
        reply = await opensearch.plugins.ml.predict_model(
            model_id=model_id, body=body, request_timeout=timeout
        )
    except TransportError as error:
        said = json.dumps(failure_of(error))
        if isinstance(error, ConnectionTimeout) or re.search("Read timed out", said):
            raise ModelError(f"{endpoint} did not answer in time.", timed_out=True) from error
        # These errors quote the remote server's reply, which must not be passed on.
        if remote := re.search("(Error from remote service|remote server throttling).*", said):
            sent = ["model", *request, *(endpoint.parameters or DEFAULT_NAMES)]
            raise endpoint.refusal(http_status(error) or 502, said=remote[0], sent=sent) from None
        raise ConnectorError(f"The connector to {endpoint.url} failed. {explain(error)}.") from error
    completion: Json = reply["inference_results"][0]["output"][0].get("dataAsMap", {})
    return completion
