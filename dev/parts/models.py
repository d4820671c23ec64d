"""Make the Ollama models that the demo and the tests use, from their weights on Hugging Face."""

import hashlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
from huggingface_hub import snapshot_download

CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
# Its threads spin while they wait for each other, which is ruinous on cores that a cluster needs too.
THREADS = max(1, (os.cpu_count() or 1) // 2)
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "all-minilm:l12": ("sentence-transformers/all-MiniLM-L12-v2", {"parameters": {"num_ctx": 256}}),
    "all-minilm:l6": ("sentence-transformers/all-MiniLM-L6-v2", {"parameters": {"num_ctx": 256}}),
    "smollm2:360m": (
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        {"template": CHATML, "parameters": {"stop": ["<|im_end|>"]}, "quantize": "q8_0"},
    ),
}
FILES = [
    "1_Pooling/config.json",
    "config.json",
    "model.safetensors",
    "modules.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
]


def download(repository: str) -> Path:
    return Path(snapshot_download(repository, allow_patterns=FILES))


def upload(ollama: httpx.Client, file: Path) -> str:
    with file.open("rb") as content:
        digest = "sha256:" + hashlib.file_digest(content, "sha256").hexdigest()
        content.seek(0)
        ollama.post(f"/api/blobs/{digest}", content=content).raise_for_status()
    return digest


def create(ollama: httpx.Client, name: str) -> None:
    # Through the API, because `ollama create` leaves out the 1_Pooling folder.
    repository, settings = MODELS[name]
    folder = download(repository)
    files = {file: upload(ollama, folder / file) for file in FILES if (folder / file).exists()}
    settings = settings | {"parameters": settings["parameters"] | {"num_thread": THREADS}}
    reply = ollama.post("/api/create", json={"model": name, "files": files, "stream": False, **settings})
    if reply.is_error:
        sys.exit(f"Ollama could not create {name}: {reply.text}")


def main(action: str) -> None:
    with ThreadPoolExecutor() as pool:
        if action == "download":
            list(pool.map(download, [repository for repository, _ in MODELS.values()]))
            return
        from testkit.servers.ollama import Ollama

        with (
            tempfile.TemporaryDirectory() as state,
            Ollama(Path(state)) as server,
            httpx.Client(base_url=server.url, timeout=None) as ollama,
        ):
            list(pool.map(lambda name: create(ollama, name), MODELS))


if __name__ == "__main__":
    main(sys.argv[1])
