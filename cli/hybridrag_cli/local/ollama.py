"""Finds a chat model on the Ollama that the user already runs."""

import os
from contextlib import suppress
from urllib.parse import urlsplit

import httpx

from hybridrag.errors import InvalidInput
from hybridrag.models.endpoints import OLLAMA_PORT
from hybridrag.values import Json


def address() -> str:
    """OLLAMA_HOST, as Ollama's own command reads it."""
    given = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/").replace("0.0.0.0", "127.0.0.1")
    if "://" in given:
        return given
    try:
        parts = urlsplit(f"//{given}")
        host = parts.hostname or "127.0.0.1"
        return f"http://{f'[{host}]' if ':' in host else host}:{parts.port or OLLAMA_PORT}"
    except ValueError:
        raise InvalidInput(
            f'OLLAMA_HOST is "{given}", which is no address. Correct it, or unset it.'
        ) from None


def chat_model(url: str) -> str | None:
    """One that is loaded, or else the newest. Never a cloud model, which would be sent the documents."""
    with (
        suppress(httpx.HTTPError, ValueError, LookupError, TypeError),
        httpx.Client(base_url=url, timeout=2, trust_env=False) as ollama,
    ):
        loaded = {model["name"] for model in ollama.get("/api/ps").json().get("models") or ()}
        models: list[Json] = ollama.get("/api/tags").json()["models"]
        for model in sorted(models, key=lambda model: model["name"] not in loaded):
            if not model.get("remote_host"):
                shown = ollama.post("/api/show", json={"model": model["name"]}).json()
                if "completion" in shown.get("capabilities", ()):
                    return str(model["name"])
    return None
