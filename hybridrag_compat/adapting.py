"""The two moves that several adapters share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any


def with_vault(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, with its parameter `secrets` under the released name, `vault`."""

    @wraps(function)
    def adapter(*arguments: object, **named: object) -> object:
        if "vault" in named:
            named["secrets"] = named.pop("vault")
        return function(*arguments, **named)

    signature = inspect.signature(function)
    renamed = [p.replace(name="vault") if p.name == "secrets" else p for p in signature.parameters.values()]
    vars(adapter)["__signature__"] = signature.replace(parameters=renamed)
    return adapter


def add_alias(owner: type, released: str, current: str) -> None:
    """Added to the class itself, since a program is also handed instances that it did not make."""
    alias = property(lambda self: getattr(self, current), lambda self, value: setattr(self, current, value))
    setattr(owner, released, alias)
