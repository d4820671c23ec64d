"""A pod of the stack's own model server: its real routes and threads, around a stand-in for the model."""

from types import SimpleNamespace

import numpy
from aiohttp import web

from hybridrag.models import names
from hybridrag.models.card import Card, Pin
from hybridrag.models.server.app import Routes
from hybridrag.models.server.loading import Loaded
from testkit.double.queries import embed

MODEL = "acme/stand-in"


class Pod:
    """`work(text)` is called in the model's thread, and may take time."""

    def __init__(self, work=lambda text: None, model=MODEL):
        self.embedded, self.refused, self._work = [], 0, work
        name, revision = names.split(names.reference(model))
        card = Card(pin=Pin(revision=revision or "1"), model_type="bert", pooling="MEAN")
        routes = Routes(threads=1)
        routes.models[names.reference(model)] = Loaded(
            name, SimpleNamespace(card=card, encode=self._encode), None, "0" * 64
        )
        app = routes.application()
        app.on_response_prepare.append(self._count)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.001)

    def _encode(self, text):
        self._work(text)
        self.embedded.append(text)
        return numpy.array(embed("stand-in", text))

    async def _count(self, _, response):
        self.refused += response.status == 429

    async def __aenter__(self):
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def kill(self):
        await self._runner.cleanup()

    async def __aexit__(self, *_):
        if self._runner.server:
            await self.kill()
