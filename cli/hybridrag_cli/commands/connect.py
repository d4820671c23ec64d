"""`hybridrag connect`."""

import contextlib
import json
import sys
import threading
from typing import Annotated

import typer

from hybridrag.runtime.assistants import configurations, servers, signed_in_page
from hybridrag_cli.inputs import options


def connect(
    name: options.StackName,
    namespace: options.Namespace = None,
    context: options.Context = None,
    port: Annotated[int, typer.Option(help="Local port; 0 takes a free one.", min=0, max=65535)] = 8000,
    token: options.Token = None,
    as_json: options.Json = False,
) -> None:
    """Forward a local port to the MCP server, and print its page's address and configuration for clients."""
    from hybridrag_cli.cluster.forward import StackInCluster

    stack = StackInCluster(name, namespace, context)
    token = token or stack.token()
    with stack.forwarded(port) as address, contextlib.suppress(KeyboardInterrupt):
        if as_json:
            print(json.dumps({"mcpServers": servers(name, f"{address}/mcp", token)}))
        else:
            for client, configuration in configurations(name, f"{address}/mcp", token).items():
                print(f"{client}\n  {configuration}\n")
            if stack.mcp.page:
                print(f"The search page, signed in\n  {signed_in_page(address, token)}\n")
        sys.stdout.flush()
        print(f"Forwarding {address}/mcp and {address}/sse to {name}. Ctrl-C ends it.", file=sys.stderr)
        threading.Event().wait()
