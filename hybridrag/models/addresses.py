"""Where a model server takes a request, and in which headers it takes the key."""

import re
from urllib.parse import urlsplit

OPERATION = re.compile(r"/(chat/completions|responses|embeddings|api/chat|api/embed)$")
VERSION = re.compile(r"/v\d\w*(/|$)")
AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com")
AZURE_DEPLOYMENT = "/openai/deployments/"
AZURE_VERSION = "api-version=2024-10-21"
ANTHROPIC_VERSION = "2026-10-21"


def is_azure(url: str) -> bool:
    return AZURE_DEPLOYMENT in url or (urlsplit(url).hostname or "").endswith(AZURE_HOSTS)


def _base_and_query(url: str) -> tuple[str, str]:
    written, _, query = url.partition("?")
    base = OPERATION.sub("", written.rstrip("/"))
    path = urlsplit(base).path
    if AZURE_DEPLOYMENT in path:
        return base, query or AZURE_VERSION
    if VERSION.search(path):
        return base, query
    if is_azure(url):
        # The portal shows addresses of other APIs too, and their dated versions do not apply to this one.
        return f"{base.removesuffix(path)}/openai/v1", ""
    return f"{base}/v1", query


def address(url: str, path: str) -> str:
    """Gives the address of an operation, however much of the server's address the user wrote."""
    base, query = _base_and_query(url)
    return f"{base}{path}?{query}" if query else base + path


def key_header(url: str, key: str) -> dict[str, str]:
    return {"api-key": key} if AZURE_DEPLOYMENT in url else {"Authorization": f"Bearer {key}"}


def listing_headers(url: str, model: str) -> dict[str, str]:
    """Anthropic lists models only in its own API, which wants a version. A proxy hides the host."""
    is_anthropic = urlsplit(url).hostname == "api.anthropic.com" or model.startswith("claude-")
    return {"anthropic-version": ANTHROPIC_VERSION} if is_anthropic else {}
