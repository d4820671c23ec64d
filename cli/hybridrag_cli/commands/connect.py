"""`hybridrag connect`"""

import contextlib
import json
import shlex
import sys
import threading
from typing import Annotated, Any

import typer

from hybridrag_cli.inputs.stack_options import (
    ContextOption,
    JsonOption,
    NamespaceOption,
    StackArgument,
    TokenOption,
)

app = typer.Typer()


def servers(name: str, url: str, token: str) -> dict[str, Any]:
    return {name: {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {token}"}}}


def configurations(name: str, url: str, token: str) -> dict[str, str]:
    claude = ["claude", "mcp", "add", "--transport", "http", name, url, "--header"]
    # Claude Desktop on Windows splits an argument at its spaces, so the header's value goes through `env`.
    bridge = {
        "command": "npx",
        "args": ["-y", "mcp-remote", url, "--header", "Authorization:${AUTHORIZATION}"],
        "env": {"AUTHORIZATION": f"Bearer {token}"},
    }
    return {
        "Claude Code": shlex.join([*claude, f"Authorization: Bearer {token}"]),
        "Cursor (.cursor/mcp.json)": json.dumps({"mcpServers": servers(name, url, token)}),
        "VS Code (.vscode/mcp.json)": json.dumps({"servers": servers(name, url, token)}),
        "Claude Desktop (claude_desktop_config.json)": json.dumps({"mcpServers": {name: bridge}}),
    }


@app.command()
def connect(
    name: StackArgument,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    port: Annotated[int, typer.Option(help="Local port; 0 takes a free one.", min=0, max=65535)] = 8000,
    token: TokenOption = None,
    as_json: JsonOption = False,
) -> None:
    """Forward a local port to the MCP server, and print configuration for MCP clients."""
    from hybridrag_cli.cluster.forward import StackInCluster

    stack = StackInCluster(name, namespace, context)
    token = token or stack.token()
    with stack.forwarded(port) as address, contextlib.suppress(KeyboardInterrupt):
        if as_json:
            print(json.dumps({"mcpServers": servers(name, f"{address}/mcp", token)}))
        else:
            for client, configuration in configurations(name, f"{address}/mcp", token).items():
                print(f"{client}\n  {configuration}\n")
        sys.stdout.flush()
        print(f"Forwarding {address}/mcp and {address}/sse to {name}. Ctrl-C ends it.", file=sys.stderr)
        threading.Event().wait()
