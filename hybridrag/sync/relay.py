"""A Store at the far end of a pipe, so that a laptop needs neither a route to OpenSearch nor its Secrets.

A call is one line of JSON. The answer is any number of `report` lines, then a `result` or an `error` line.
"""

import asyncio
import json
from collections.abc import Callable
from functools import cache, partial
from inspect import signature
from typing import Any, Protocol, cast, get_args, get_type_hints

from opensearchpy import TransportError
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.failures import message_for
from hybridrag.sync.store import Store
from hybridrag.values import Json

HEARTBEAT_SECONDS = 15
"""Proxies drop a connection that is silent during a long call."""


class Disconnected(Unavailable):
    """The channel was lost. The next `send` connects again."""


class Channel(Protocol):
    """Carries lines to the far end and back."""

    async def send(self, line: str) -> None: ...

    async def receive(self) -> str: ...


@cache
def _adapter(method: str, name: str) -> TypeAdapter[Any]:
    """Reads an argument of a method of Store, its result, or what it passes to its callback `report`."""
    hint = get_type_hints(getattr(Store, method))[name]
    return TypeAdapter(get_args(hint)[0][0] if name == "report" else hint)


async def answer(store: Store, request: str, reply: Callable[[Json], object]) -> None:
    """The far end of one call."""
    method, given = json.loads(request)
    try:
        arguments = {name: _adapter(method, name).validate_python(value) for name, value in given.items()}
        if "report" in signature(getattr(Store, method)).parameters:
            arguments["report"] = lambda value: reply({"report": to_jsonable_python(value)})
        call = asyncio.create_task(getattr(store, method)(**arguments))
    except (AttributeError, KeyError, TypeError, ValidationError):
        reply({"error": "The stack runs another version of hybridrag. Install the operator's version."})
        return
    while not (await asyncio.wait([call], timeout=HEARTBEAT_SECONDS))[0]:
        reply({"report": None})
    try:
        reply({"result": to_jsonable_python(call.result())})
    except (HybridRagError, TransportError) as error:
        reply({"error": message_for(error)})


def relayed(channel: Channel) -> Store:
    """A Store whose methods are answered at the far end of the channel."""

    class Proxy:
        def __getattr__(self, method: str) -> object:
            return partial(_call, channel, method)

    return cast(Store, Proxy())


@retry(
    retry=retry_if_exception_type(Disconnected),
    stop=stop_after_attempt(10),
    wait=wait_exponential(multiplier=0.5, max=15),
    reraise=True,
)
async def _call(channel: Channel, method: str, *positional: object, **named: object) -> Any:
    arguments = signature(partial(getattr(Store, method), None)).bind(*positional, **named).arguments
    report = arguments.pop("report", None)
    await channel.send(json.dumps([method, to_jsonable_python(arguments)]))
    while not (reply := json.loads(await channel.receive())).keys() & {"result", "error"}:
        if report and reply.get("report") is not None:
            report(_adapter(method, "report").validate_python(reply["report"]))
    if "error" in reply:
        raise HybridRagError(reply["error"])
    return _adapter(method, "return").validate_python(reply["result"])
