"""Make the Ollama models that the demo and the tests use, from their weights on Hugging Face."""

import hashlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import httpx
from huggingface_hub import hf_hub_download

CHATML = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)
# Its threads spin while they wait for each other, which is ruinous on cores that a cluster needs too.
THREADS = max(1, (os.cpu_count() or 1) // 2)
LLM_FILES = (
    "config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
EMBEDDER_FILES = (*LLM_FILES, "1_Pooling/config.json", "modules.json")


class Model(NamedTuple):
    repository: str
    files: tuple[str, ...]
    settings: dict[str, Any]


EMBEDDER = {"parameters": {"num_ctx": 256}}
LLM = {"template": CHATML, "parameters": {"stop": ["<|im_end|>"]}, "quantize": "q8_0"}
MODELS = {
    "all-minilm:l12": Model("sentence-transformers/all-MiniLM-L12-v2", EMBEDDER_FILES, EMBEDDER),
    "all-minilm:l6": Model("sentence-transformers/all-MiniLM-L6-v2", EMBEDDER_FILES, EMBEDDER),
    "smollm2:360m": Model("HuggingFaceTB/SmolLM2-360M-Instruct", LLM_FILES, LLM),
}


def download(model: Model) -> dict[str, Path]:
    return {file: Path(hf_hub_download(model.repository, file)) for file in model.files}


def upload(ollama: httpx.Client, file: Path) -> str:
    with file.open("rb") as content:
        digest = "sha256:" + hashlib.file_digest(content, "sha256").hexdigest()
        content.seek(0)
        ollama.post(f"/api/blobs/{digest}", content=content).raise_for_status()
    return digest


def create(ollama: httpx.Client, name: str) -> None:
    # Through the API, because `ollama create` leaves out the 1_Pooling folder.
    model = MODELS[name]
    files = {file: upload(ollama, path) for file, path in download(model).items()}
    settings = model.settings | {"parameters": model.settings["parameters"] | {"num_thread": THREADS}}
    reply = ollama.post("/api/create", json={"model": name, "files": files, "stream": False, **settings})
    if reply.is_error:
        sys.exit(f"Ollama could not create {name}: {reply.text}")


def main(action: str) -> None:
    with ThreadPoolExecutor() as pool:
        if action == "download":
            list(pool.map(download, MODELS.values()))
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
