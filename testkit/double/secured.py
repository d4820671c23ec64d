"""The double as a managed node with security on: a kubelet for its pod, and TLS and logins in front of it.

It serves the certificates in the stack's Secrets on a real socket, so it runs in real time.
"""

import asyncio
import base64
import re
import ssl
from contextlib import asynccontextmanager

from aiohttp import web

from hybridrag.values import fingerprint
from hybridrag_operator.manifests.security import ADMIN, is_on_in
from hybridrag_operator.steps.certificates.pairs import Pair
from testkit.double.kubernetes import merge

API = re.compile(r"/_plugins/_security/api/(roles|internalusers)/?(.*)")
SHORTEST_PASSWORD = 12


class Secured:
    def __init__(self, node, kube, namespace, stack):
        self.node, self.kube, self.namespace, self.stack = node, kube, namespace, stack
        self.stored = {"roles": {}, "internalusers": {}}
        self.started_pods = 0
        kube.watchers.append(self._keep_pods)

    def values(self, name):
        secret = self.kube.get("Secret", self.namespace, f"{self.stack}-{name}") or {"data": {}}
        return {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}

    def _keep_pods(self, body, gone):
        if body["kind"] in ("StatefulSet", "Pod"):
            asyncio.get_running_loop().call_soon(self._play_stateful_set)

    def _play_stateful_set(self):
        if not (owner := self.kube.get("StatefulSet", self.namespace, f"{self.stack}-opensearch")):
            return
        template = owner["spec"]["template"]
        revision = fingerprint(template)
        self.kube.patch(
            owner,
            {"status": {"observedGeneration": owner["metadata"]["generation"], "updateRevision": revision}},
        )
        for ordinal in range(owner["spec"]["replicas"]):
            place = {"name": f"{self.stack}-opensearch-{ordinal}", "namespace": self.namespace}
            if not self.kube.get("Pod", self.namespace, place["name"]):
                self.started_pods += 1
                metadata = place | {"labels": {"controller-revision-hash": revision}}
                ready = {"conditions": [{"type": "Ready", "status": "True"}]}
                self.kube.put(merge(template, {"kind": "Pod", "metadata": metadata, "status": ready}))

    def _present_certificate(self, connection, *_):
        http, nodes = self.values("opensearch-http"), self.values("opensearch-transport")
        if not (http and nodes and any(map(is_on_in, self.kube.all("Pod")))):
            return ssl.ALERT_DESCRIPTION_HANDSHAKE_FAILURE
        connection.context = Pair(http["tls.crt"], http["tls.key"]).present_with(_context())
        connection.context.load_verify_locations(cadata=nodes["ca.crt"])
        return None

    async def handle(self, request):
        if match := API.fullmatch(request.path):
            subject = (request.transport.get_extra_info("peercert") or {}).get("subject")
            if subject != ((("commonName", ADMIN),),):
                return web.Response(status=403)
            return await self._manage(request, self.stored[match[1]], match[2])
        login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        name, _, password = login.partition(":")
        if self.stored["internalusers"].get(name, {}).get("password") != password:
            return web.Response(status=401, text="Unauthorized")
        return (
            web.json_response({}) if request.path.endswith("/authinfo") else await self.node.handle(request)
        )

    async def _manage(self, request, entries, name):
        if request.method == "DELETE":
            del entries[name]
        elif request.method == "PUT":
            entry = await request.json()
            if len(entry.get("password", "." * SHORTEST_PASSWORD)) < SHORTEST_PASSWORD:
                return web.json_response({"status": "error", "reason": "Weak password"}, status=400)
            entries[name] = entry
        return web.json_response(
            {name: entry | {"password": "", "hidden": False} for name, entry in entries.items()}
        )

    @asynccontextmanager
    async def serving(self):
        """Gives its port."""
        context = _context()
        context.sni_callback = self._present_certificate
        runner = web.ServerRunner(web.Server(self.handle, access_log=None), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
        try:
            yield runner.addresses[0][1]
        finally:
            await runner.cleanup()


def _context():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_OPTIONAL
    return context
