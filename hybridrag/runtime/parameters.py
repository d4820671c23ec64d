"""Lets several tools, or several commands, share one set of parameters."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any


def spread(function: Callable[..., Any], name: str, build: Callable[..., object]) -> Callable[..., Any]:
    """Replaces the parameter `name` with those of `build`. The function gets what `build` makes of them."""
    signature, shared = inspect.signature(function), inspect.signature(build).parameters
    if name not in signature.parameters:
        return function

    @wraps(function)
    def call(**given: object) -> Any:
        built = build(**{key: given.pop(key) for key in shared if key in given})
        return function(**given, **{name: built})

    async def call_and_wait(**given: object) -> Any:
        return await call(**given)

    parameters = [
        one.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in signature.parameters.values()
        for one in (shared.values() if parameter.name == name else [parameter])
    ]
    wrapper: Any = wraps(function)(call_and_wait) if inspect.iscoroutinefunction(function) else call
    wrapper.__signature__ = signature.replace(parameters=parameters)
    wrapper.__annotations__ = {one.name: one.annotation for one in parameters}
    wrapper.__annotations__["return"] = signature.return_annotation
    del wrapper.__wrapped__
    return wrapper  # type: ignore[no-any-return]
