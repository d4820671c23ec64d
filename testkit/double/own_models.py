"""The pods of every stack's model server, as an httpx transport. They have what their Deployment names."""

import asyncio
import json
from hashlib import sha256

import httpx

from hybridrag.index.layout import SIGNATURE_TEXT
from hybridrag.models import names
from testkit.double.queries import embed

SERVICE = "-models.test.svc"


class OwnModels(httpx.AsyncBaseTransport):
    """Any other request goes to `others`. `nodes()` gives the doubles that can fetch its archives."""

    def __init__(self, kube, others, nodes):
        self._kube, self._others, self._nodes = kube, others, nodes
        self.head = "a" * 40
        """The commit that a model with no revision is downloaded at."""
        self.pins = {}
        """By model, more of what its files say."""
        self.weights = {}
        """By model, the weights of an archive in ML Commons that are the same."""
        self.running = True
        self.seconds_per_passage = 0
        self.embedded = []
        """The model and the text, for each passage."""

    def _held(self, deployment):
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        models = [argument.removeprefix("--optional=") for argument in container["args"][3:]]
        return {model: model if "@" in model else f"{model}@{self.head}" for model in models}

    async def handle_async_request(self, request):
        if not request.url.host.endswith(SERVICE):
            return await self._others.handle_async_request(request)
        deployment = self._kube.get("Deployment", "test", request.url.host.partition(".")[0])
        if not (self.running and deployment and deployment.get("status", {}).get("availableReplicas")):
            raise httpx.ConnectError("refused")
        body = json.loads(await request.aread() or "{}")
        held, wanted = self._held(deployment), body.get("model") or request.url.params["name"]
        if not (model := wanted if wanted in held.values() else held.get(wanted)):
            return httpx.Response(404, json={"error": {"message": "It lacks that model."}})
        name, revision = names.split(model)
        weights = self.weights.get(name) or sha256(model.encode()).hexdigest()
        if not body:
            for node in self._nodes():
                node.ml.archives[str(request.url.join(f"/archives/{weights}.zip"))] = weights
            pin = {"revision": revision} | self.pins.get(name, {})
            card = {"pin": pin, "model_type": "bert", "pooling": "MEAN"}
            return httpx.Response(200, json={"card": card, "sha256": weights})
        if body["background"]:
            await asyncio.sleep(self.seconds_per_passage * len(body["input"]))
            self.embedded += [(model, text) for text in body["input"] if text != SIGNATURE_TEXT]
        return httpx.Response(200, json={"data": [{"embedding": embed(weights, t)} for t in body["input"]]})
