"""The server's routes and limits."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Annotated

from aiohttp import web
from pydantic import BaseModel, Field, StringConstraints, ValidationError
from pydantic_core import to_json

from hybridrag.models import names
from hybridrag.models.server.lanes import Full, Lane
from hybridrag.models.server.loading import Loaded

MOST_TEXTS = 256
LONGEST_TEXT = 50_000
LARGEST_REQUEST = 4 * 2**20
MOST_QUERIES = 256
MOST_BATCHES = 6
"""This is small, so that a sender of passages soon tries another pod, which may be idle."""
DECIMALS = 6

Text = Annotated[str, StringConstraints(max_length=LONGEST_TEXT)]


class EmbeddingRequest(BaseModel):
    """OpenAI's request, and one field of our own."""

    model: str
    input: Annotated[list[Text], Field(min_length=1, max_length=MOST_TEXTS)] | Text
    dimensions: None = None
    background: bool = False
    """Whether these are passages, which give way to queries."""


class Refusal(Exception):
    """Ends a request with this status. The message never repeats the request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Routes:
    """Serves the models that it is given. No request can make it load another."""

    def __init__(self, threads: int) -> None:
        self.models: dict[str, Loaded | str] = {}
        """By its full name, each model, or else why it is not loaded."""
        self._queries = Lane(threads, MOST_QUERIES)
        self._passages = Lane(threads, MOST_BATCHES, yields=True)

    def application(self) -> web.Application:
        app = web.Application(client_max_size=LARGEST_REQUEST, middlewares=[_refusals])
        app.router.add_post("/v1/embeddings", self._embed)
        app.router.add_get("/v1/models", self._list)
        app.router.add_get("/v1/model", self._describe)
        app.router.add_get("/archives/{sha256}.zip", self._archive)
        app.router.add_get("/healthz", self._health)
        return app

    @property
    def _loaded(self) -> list[Loaded]:
        return [model for model in self.models.values() if isinstance(model, Loaded)]

    def _find(self, name: str) -> Loaded:
        wanted = names.reference(name)
        found = next((model for model in self._loaded if model.reference == wanted), self.models.get(wanted))
        if isinstance(found, Loaded):
            return found
        if found:
            raise Refusal(503, found)
        held = ", ".join(model.reference for model in self._loaded) or "none"
        raise Refusal(
            404,
            f"It lacks that model or that revision, and has {held}. If a folder's files were replaced, "
            "restore them and give the new ones another folder, or change spec.embedding.version.",
        )

    async def _embed(self, request: web.Request) -> web.Response:
        body = EmbeddingRequest.model_validate_json(await request.read())
        texts = [body.input] if isinstance(body.input, str) else body.input
        lane = self._passages if body.background else self._queries
        vectors = await lane.run(self._find(body.model).encoder.encode, texts)
        data = [
            {"object": "embedding", "index": at, "embedding": vector.round(DECIMALS).tolist()}
            for at, vector in enumerate(vectors)
        ]
        return _json({"object": "list", "model": body.model, "data": data})

    async def _list(self, _: web.Request) -> web.Response:
        return _json({"object": "list", "data": [{"id": model.reference} for model in self._loaded]})

    async def _describe(self, request: web.Request) -> web.Response:
        model = self._find(request.query.get("name", ""))
        return _json({"card": model.encoder.card, "sha256": model.sha256})

    async def _archive(self, request: web.Request) -> web.FileResponse:
        for model in self._loaded:
            if model.sha256 == request.match_info["sha256"]:
                return web.FileResponse(model.archive)
        raise Refusal(404, "It has no such archive.")

    async def _health(self, _: web.Request) -> web.Response:
        """Runs each model, so that the kubelet restarts a server whose threads hang."""
        with suppress(Full):
            for model in self._loaded:
                await self._queries.run(model.encoder.encode, ["ok"])
        return web.Response(text="ok")


@web.middleware
async def _refusals(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        return await handler(request)
    except Refusal as refusal:
        status, message = refusal.status, str(refusal)
    except Full:
        status, message = 429, "It has too many requests."
    except web.HTTPRequestEntityTooLarge:
        status, message = 413, f"A request has at most {LARGEST_REQUEST // 2**20} MiB."
    except ValidationError:
        status = 400
        message = (
            f"A request is JSON with `model` and `input`, and no `dimensions`. The input is 1 to "
            f"{MOST_TEXTS} texts of at most {LONGEST_TEXT:,} characters."
        )
    return _json({"error": {"message": message}}, status)


def _json(body: object, status: int = 200) -> web.Response:
    return web.Response(body=to_json(body), status=status, content_type="application/json")
