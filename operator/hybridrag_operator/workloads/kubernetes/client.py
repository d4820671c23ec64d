"""The Kubernetes API as one stack uses it: plain JSON, one namespace, and cached reads."""

import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
from kubernetes.aio.client import ApiClient

from hybridrag.values import Json
from hybridrag_operator.api.resource import KINDS
from hybridrag_operator.workloads.platform import PlatformError

MANAGER = "hybridrag"
CACHE_SECONDS = 300
"""A watch that reconnects reports no deletion that it missed."""

Send = Callable[[str, str, dict[str, str], Any, str], Awaitable[Json]]
"""Takes a method, a path, a query, a body and its content type. Raises KubeError."""


class KubeError(PlatformError):
    """The API server refused a request, or did not answer it."""

    @property
    def lacks_right(self) -> bool:
        """RBAC and admission policies both answer 403, and only the server's wording tells them apart."""
        return self.status == 403 and " cannot " in str(self)


def sender(api: ApiClient) -> Send:
    """Uses the client for its login and connections. Its typed models would cost more than the requests."""

    async def send(method: str, path: str, query: dict[str, str], body: Any, content_type: str) -> Json:
        headers = {"Accept": "application/json", "Content-Type": content_type}
        request = await api.param_serialize(
            method,
            path,
            query_params=list(query.items()),
            header_params=headers,
            auth_settings=["BearerToken"],
        )
        try:
            response = await api.call_api(*request[:3], body=body, _request_timeout=15)
            reply: Json = json.loads(await response.read())
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            raise KubeError(f"The Kubernetes API server does not answer ({type(error).__name__}).") from error
        if response.status >= 400:
            raise KubeError(f"Kubernetes refused: {reply.get('message', '')[:500]}", response.status)
        return reply

    return send


class Kube:
    """The objects of one namespace. Reads of `watched` objects are cached until `forget`."""

    def __init__(self, send: Send, namespace: str) -> None:
        self._send, self.namespace = send, namespace
        self.forget()

    def forget(self) -> None:
        """Empties the cache. A watch or a write has said that something of the stack's has changed."""
        self._cache: dict[str, Json | None] = {}
        self._expires = time.time() + CACHE_SECONDS

    async def get(self, kind: str, name: str, *, watched: bool = True) -> Json | None:
        return await self._read(self._path(kind, name), {}, watched)

    async def find(self, kind: str, labels: dict[str, str], *, watched: bool = True) -> list[Json]:
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        return list(
            (await self._read(self._path(kind), {"labelSelector": selector}, watched) or {}).get("items", ())
        )

    async def events(self, about: Json, reason: str) -> list[Json]:
        selector = f"involvedObject.uid={about['metadata']['uid']},reason={reason}"
        return list(
            (await self._read(self._path("Event"), {"fieldSelector": selector}, False) or {})["items"]
        )

    async def create(self, body: Json) -> Json:
        return await self._write("POST", self._path(body["kind"]), body)

    async def replace(self, body: Json) -> Json:
        return await self._write("PUT", self._path(body["kind"], body["metadata"]["name"]), body)

    async def apply(self, body: Json, *, dry_run: bool = False) -> Json:
        query = {"fieldManager": MANAGER, "force": "true"} | ({"dryRun": "All"} if dry_run else {})
        path = self._path(body["kind"], body["metadata"]["name"])
        return await self._write("PATCH", path, body, "application/apply-patch+yaml", query)

    async def patch(self, kind: str, name: str, patch: Json | list[Json], *, dry_run: bool = False) -> Json:
        """A merge patch, or a JSON patch if given a list."""
        style = "json" if isinstance(patch, list) else "merge"
        query = {"dryRun": "All"} if dry_run else {}
        return await self._write(
            "PATCH", self._path(kind, name), patch, f"application/{style}-patch+json", query
        )

    async def delete(self, kind: str, body: Json) -> None:
        """Deletes this very object, after its dependents; never a successor of the same name."""
        options = {"propagationPolicy": "Foreground", "preconditions": {"uid": body["metadata"]["uid"]}}
        try:
            await self._write("DELETE", self._path(kind, body["metadata"]["name"]), options)
        except KubeError as error:
            if error.status not in (404, 409):
                raise

    def _path(self, kind: str, name: str = "") -> str:
        version, plural = KINDS[kind]
        root = "/api" if version == "v1" else "/apis"
        return f"{root}/{version}/namespaces/{self.namespace}/{plural}/{name}".rstrip("/")

    async def _read(self, path: str, query: dict[str, str], watched: bool) -> Json | None:
        if time.time() > self._expires:
            self.forget()
        # Held here, so that a reply which `forget` overtakes lands in the discarded cache.
        cache, key = self._cache if watched else {}, f"{path}{query}"
        if key not in cache:
            try:
                cache[key] = await self._send("GET", path, query, None, "application/json")
            except KubeError as error:
                if error.status != 404:
                    raise
                cache[key] = None
        return cache[key]

    async def _write(
        self,
        method: str,
        path: str,
        body: Any,
        content_type: str = "application/json",
        query: Json | None = None,
    ) -> Json:
        query = query or {}
        try:
            return await self._send(method, path, query, body, content_type)
        finally:
            if "dryRun" not in query and not path.endswith(("/status", "/events")):
                self.forget()
