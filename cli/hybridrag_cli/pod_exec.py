"""Lines to and from a command in one of a stack's MCP pods."""

import asyncio
import time

from kubernetes.client import ApiException, CoreV1Api, V1Pod
from kubernetes.stream import stream
from kubernetes.stream.ws_client import ERROR_CHANNEL, WSClient
from urllib3.exceptions import HTTPError
from websocket import WebSocketException

from hybridrag.errors import HybridRagError, Unavailable
from hybridrag.sync.relay import HEARTBEAT_SECONDS, Disconnected
from hybridrag_cli.cluster import connect

FRAME_BYTES = 32_768
SILENCE_SECONDS = 8 * HEARTBEAT_SECONDS


class PodExec:
    def __init__(self, stack: str, namespace: str | None, context: str | None, command: list[str]) -> None:
        api, self.namespace = connect(context, namespace)
        self.pods, self.stack, self.command = CoreV1Api(api), stack, command
        self._socket: WSClient | None = None
        self._received = bytearray()
        self._has_connected = False

    async def send(self, line: str) -> None:
        socket = self._socket = self._socket or await asyncio.to_thread(self._open)
        data = f"{line}\n".encode()
        try:
            for start in range(0, len(data), FRAME_BYTES):
                await asyncio.to_thread(socket.write_stdin, data[start : start + FRAME_BYTES])
        except (OSError, WebSocketException) as error:
            raise self._lost(str(error)) from error

    async def receive(self) -> str:
        socket, heard, searched = self._socket, time.monotonic(), 0
        assert socket
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            try:
                # A short wait, because Ctrl-C cannot interrupt the thread.
                chunk = await asyncio.to_thread(socket.read_stdout, 1)
            except (OSError, WebSocketException) as error:
                raise self._lost(str(error)) from error
            if chunk:
                self._received += chunk
                # The client keeps a copy of all output until this is called.
                socket.read_all()
                heard = time.monotonic()
            elif not socket.is_open():
                last_words = socket.read_stderr(0).strip() or socket.read_channel(ERROR_CHANNEL)
                raise self._lost(last_words.decode(errors="replace").rpartition("\n")[2][:300] or "closed")
            elif time.monotonic() - heard > SILENCE_SECONDS:
                raise self._lost(f"silent for {SILENCE_SECONDS} seconds")
        line = self._received[:end].decode()
        del self._received[: end + 1]
        return line

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
        self._received.clear()

    def _lost(self, cause: str) -> Disconnected:
        self.close()
        return Disconnected(
            f'The connection to the MCP pod of stack "{self.stack}" was lost ({cause}). '
            "Run the command again; a sync keeps what it has written."
        )

    def _open(self) -> WSClient:
        # Once the work has begun, a pod that is being replaced is worth waiting for.
        failure = Disconnected if self._has_connected else Unavailable
        try:
            pod = self._running_pod()
            if not pod:
                raise failure(
                    f'Stack "{self.stack}" has no running MCP pod in namespace "{self.namespace}". '
                    "Check its name and state with `kubectl get hrs -A -o wide`."
                )
            socket = stream(
                self.pods.connect_get_namespaced_pod_exec,
                *(pod.metadata.name, self.namespace),
                container=pod.spec.containers[0].name,
                command=self.command,
                stdin=True,
                stdout=True,
                stderr=True,
                binary=True,
                _preload_content=False,
            )
        except ApiException as error:
            if error.status == 403 or "403 Forbidden" in str(error.reason):
                raise HybridRagError(
                    f'You may not run commands in the pods of namespace "{self.namespace}". '
                    "Ask for `list` on pods, and `get` and `create` on pods/exec."
                ) from None
            raise failure(f"The cluster refused the connection: {error.reason!s:.200}.") from None
        except HTTPError:
            host = self.pods.api_client.configuration.host
            raise failure(
                f"The cluster at {host} cannot be reached. Check the kubeconfig's context."
            ) from None

        socket.sock.settimeout(SILENCE_SECONDS)
        self._has_connected = True
        return socket

    def _running_pod(self) -> V1Pod | None:
        selector = f"hybridrag.dev/stack={self.stack},app.kubernetes.io/component=mcp"
        pods = self.pods.list_namespaced_pod(
            self.namespace, label_selector=selector, _request_timeout=30
        ).items
        return next(
            (p for p in pods if p.status.phase == "Running" and not p.metadata.deletion_timestamp), None
        )
