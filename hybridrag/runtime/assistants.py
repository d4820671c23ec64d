"""What to paste into an MCP client or a browser so that it reaches a stack."""

import json
import shlex
from urllib.parse import quote

from hybridrag.values import Json


def signed_in_page(address: str, token: str) -> str:
    return f"{address}/#token={quote(token, safe='')}"


def servers(name: str, url: str, token: str | None) -> Json:
    headers = {"headers": {"Authorization": f"Bearer {token}"}} if token else {}
    return {name: {"type": "http", "url": url} | headers}


def configurations(name: str, url: str, token: str | None) -> dict[str, str]:
    """Gives the configuration for each MCP client. With no token, the client signs its user in."""
    claude = ["claude", "mcp", "add", "--transport", "http", name, url]
    bridge: Json = {"command": "npx", "args": ["-y", "mcp-remote", url]}
    if token:
        claude += ["--header", f"Authorization: Bearer {token}"]
        # Claude Desktop on Windows splits an argument at its spaces, so the value goes through `env`.
        bridge["args"] += ["--header", "Authorization:${AUTHORIZATION}"]
        bridge["env"] = {"AUTHORIZATION": f"Bearer {token}"}
    return {
        "Claude Code": shlex.join(claude),
        "Cursor (.cursor/mcp.json)": json.dumps({"mcpServers": servers(name, url, token)}),
        "VS Code (.vscode/mcp.json)": json.dumps({"servers": servers(name, url, token)}),
        "Claude Desktop (claude_desktop_config.json)": json.dumps({"mcpServers": {name: bridge}}),
    }
