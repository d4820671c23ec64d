"""Requests, refusals and routes, for the servers that the double plays."""

import inspect
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote


@dataclass
class Request:
    method: str
    path: str
    params: dict = field(default_factory=dict)
    body: Any = None


class Refusal(Exception):
    """An error reply in OpenSearch's form."""

    def __init__(self, status, type, reason):
        super().__init__(reason)
        self.status, self.error = status, {"type": type, "reason": reason}

    @property
    def reply(self):
        return {"error": {"root_cause": [self.error]} | self.error, "status": self.status}


def illegal(reason):
    return Refusal(400, "illegal_argument_exception", reason)


def route(methods, pattern):
    """`{}` in the pattern is one segment of the path. Only the sync state's names hold a `_`, after a dot."""

    def mark(handler):
        expression = re.compile(pattern.replace("{}", "([^/_][^/]*)"))
        handler.routes = [*getattr(handler, "routes", ()), (methods.split(), expression)]
        return handler

    return mark


class Router:
    def __init__(self, *parts):
        self._routes = [
            (methods, expression, getattr(part, name))
            for part in parts
            for name, member in vars(type(part)).items()
            for methods, expression in getattr(member, "routes", ())
        ]

    async def __call__(self, request):
        for methods, expression, handler in self._routes:
            if request.method in methods and (match := expression.fullmatch(request.path)):
                reply = handler(request, *map(unquote, match.groups()))
                return await reply if inspect.isawaitable(reply) else reply
        raise NotImplementedError(f"The double has no {request.method} {request.path}")
