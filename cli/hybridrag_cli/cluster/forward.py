"""A local port that leads to a stack's MCP server or its OpenSearch, through the Kubernetes API."""

import base64
import contextlib
import os
import select
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from typing import Any

from kubernetes.client import ApiClient, ApiException, CoreV1Api, CustomObjectsApi
from kubernetes.stream import portforward
from urllib3.exceptions import HTTPError

from hybridrag.errors import HybridRagError, InvalidInput, Unavailable
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec import Mcp, Spec
from hybridrag_cli.cluster.kubeconfig import connect

SERVERS = {"mcp": ("MCP", 8000), "opensearch": ("OpenSearch", 9200)}
TIMEOUT = 15


class StackInCluster:
    """Reads a stack's resource and token through the Kubernetes API, and reaches one component's pods."""

    def __init__(self, name: str, namespace: str | None, context: str | None, component: str = "mcp") -> None:
        self.name, self.component = name, component
        self.server, self.port = SERVERS[component]
        self.api, self.namespace = connect(context, namespace)
        self.core = CoreV1Api(self.api)
        # The operator may be newer than this command, and know more fields.
        self.mcp = Mcp.model_validate(self.read()["spec"].get("mcp", {}), extra="ignore")

    def read(self) -> dict[str, Any]:
        with self._calling("get hybridragstacks"):
            found = CustomObjectsApi(self.api).list_namespaced_custom_object(
                "hybridrag.dev", "v1alpha1", self.namespace, "hybridragstacks", _request_timeout=TIMEOUT
            )
        stacks: dict[str, dict[str, Any]] = {stack["metadata"]["name"]: stack for stack in found["items"]}
        if self.name not in stacks:
            others = ", ".join(stacks) or "none"
            raise InvalidInput(
                f'The namespace {self.namespace} has no stack "{self.name}". It has: {others}.'
            )
        return stacks[self.name]

    def token(self) -> str:
        if self.mcp.auth.jwt:
            raise InvalidInput(f"The stack {self.name} takes JWTs. Pass one with --token or HYBRIDRAG_TOKEN.")
        if self.mcp.access and os.environ.get("HYBRIDRAG_TOKEN") == "":
            # A command that should have fetched a team's token has failed.
            raise InvalidInput("HYBRIDRAG_TOKEN is empty. To use the stack's own token, unset it.")
        key = Config(name=self.name, namespace=self.namespace, spec=Spec(mcp=self.mcp)).tokens
        with self._calling(f"get the Secret {key.name}", missing=MissingKey(key)):
            secret = self.core.read_namespaced_secret(key.name, self.namespace, _request_timeout=TIMEOUT)
        text = base64.b64decode((secret.data or {}).get(key.key, "")).decode("utf-8-sig", "replace")
        if not (tokens := text.strip().splitlines()):
            raise MissingKey(key)
        # The first line is the oldest during a rotation, so the pods already know it.
        return tokens[0].strip()

    def pod(self) -> str:
        """Returns the oldest ready pod. The choice must be stable, since an SSE session lives in one pod."""
        selector = f"hybridrag.dev/stack={self.name},app.kubernetes.io/component={self.component}"
        with self._calling("list pods"):
            pods = self.core.list_namespaced_pod(
                self.namespace, label_selector=selector, _request_timeout=TIMEOUT
            )
        ready = [
            (pod.metadata.creation_timestamp, str(pod.metadata.name))
            for pod in pods.items
            if not pod.metadata.deletion_timestamp
            and any((c.type, c.status) == ("Ready", "True") for c in pod.status.conditions or ())
        ]
        if not ready:
            raise Unavailable(
                f"The stack {self.name} has no {self.server} pod that is ready. "
                f"`kubectl get hrs {self.name} -n {self.namespace} -o wide` has the cause."
            )
        return min(ready)[1]

    def dial(self) -> Any:
        # `portforward` patches the client that it is given, so threads cannot share one.
        with ApiClient(self.api.configuration) as api, self._calling("forward a port (pods/portforward)"):
            call = CoreV1Api(api).connect_get_namespaced_pod_portforward
            return portforward(call, self.pod(), self.namespace, ports=str(self.port)).socket(self.port)

    @contextlib.contextmanager
    def forwarded(self, port: int = 0) -> Iterator[str]:
        """Yields a local URL. Each connection to it looks for a pod, so the URL outlives a rollout."""
        self.dial().close()
        try:
            listener = _Listener(("127.0.0.1", port), _Tunnel)
        except OSError as error:
            raise InvalidInput(
                f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
            ) from None
        listener.stack = self
        with listener:
            threading.Thread(target=listener.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield f"http://127.0.0.1:{listener.server_address[1]}"
            finally:
                listener.shutdown()

    @contextlib.contextmanager
    def _calling(self, action: str, missing: HybridRagError | None = None) -> Iterator[None]:
        try:
            yield
        except ApiException as error:
            if error.status == 404:
                raise missing or Unavailable(
                    "The cluster has no HybridRagStacks. Install the operator."
                ) from None
            reason = str(error.reason).partition(" -+-+- ")[0]
            raise Unavailable(f"Kubernetes refused to {action} in {self.namespace}: {reason}.") from None
        except (HTTPError, OSError):
            host = self.api.configuration.host
            raise Unavailable(f"Kubernetes at {host} cannot be reached. Check the kubeconfig.") from None


class _Listener(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128
    stack: StackInCluster


class _Tunnel(socketserver.BaseRequestHandler):
    server: _Listener

    def handle(self) -> None:
        local = self.request
        local.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            remote = self.server.stack.dial()
        except HybridRagError as error:
            print(f"hybridrag: {error}", file=sys.stderr)
            return
        with contextlib.closing(remote), contextlib.suppress(ConnectionError):
            while True:
                for source in select.select([local, remote], [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    (remote if source is local else local).sendall(data)
