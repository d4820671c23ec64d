"""Exchanges lines of text with a command that runs in one of a stack's MCP pods."""

import asyncio
import time

from kubernetes.client import ApiException
from kubernetes.stream import stream
from kubernetes.stream.ws_client import ERROR_CHANNEL, WSClient
from websocket import WebSocketException

from hybridrag.errors import Unavailable
from hybridrag.sync.relay import HEARTBEAT_SECONDS, Disconnected
from hybridrag_cli.cluster.forward import StackInCluster

FRAME_BYTES = 32_768
SILENCE_SECONDS = 8 * HEARTBEAT_SECONDS


class PodExec:
    """The relay's `Channel`. It starts the command at the first `send`, and again after a lost connection."""

    def __init__(self, stack: StackInCluster, command: list[str]) -> None:
        self.stack, self.command = stack, command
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
            f'The connection to the MCP pod of stack "{self.stack.name}" was lost ({cause}). '
            "Run the command again; a sync keeps what it has written."
        )

    def _open(self) -> WSClient:
        try:
            socket = self._exec(self.stack.pod())
        except Unavailable as error:
            # Once the work has begun, a pod that is being replaced is worth waiting for.
            raise Disconnected(str(error)) if self._has_connected else error from None
        socket.sock.settimeout(SILENCE_SECONDS)
        self._has_connected = True
        return socket

    def _exec(self, pod: str) -> WSClient:
        try:
            return stream(
                self.stack.core.connect_get_namespaced_pod_exec,
                pod,
                self.stack.namespace,
                container="mcp",
                command=self.command,
                stdin=True,
                stdout=True,
                stderr=True,
                binary=True,
                _preload_content=False,
            )
        except ApiException as error:
            reason = str(error.reason).partition(" -+-+- ")[0]
            advice = " Ask for `get` and `create` on pods/exec." if "403" in reason else ""
            raise Unavailable(f"Kubernetes refused to exec in the pod {pod}: {reason}.{advice}") from None
