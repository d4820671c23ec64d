"""A sentence-transformers model as the zip that ML Commons registers by URL. Needs the extra `pack`."""

import hashlib
import json
import logging
import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModel, AutoTokenizer

from hybridrag.errors import InvalidInput

OPSET = 14
"""ML Commons runs onnxruntime 1.16."""
LONGEST_INPUT = 512
POOLINGS = {"pooling_mode_mean_tokens": "MEAN", "pooling_mode_cls_token": "CLS"}


def pack(model: str, output: Path, *, int8: bool) -> dict[str, str]:
    """Writes the archive, and returns what `embedding.archive` must say of it besides its URL."""
    try:
        folder = Path(model) if Path(model).is_dir() else _download(model)
        encoder = AutoModel.from_pretrained(folder, attn_implementation="eager").eval()
        tokenizer = AutoTokenizer.from_pretrained(folder)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InvalidInput(
            f"{model} is neither a model's folder nor a model that can be downloaded: {cause}"
        ) from None
    pooling = _pooling(folder)
    window = _json(folder / "sentence_bert_config.json", {}).get("max_seq_length", LONGEST_INPUT)
    tokenizer.backend_tokenizer.no_padding()
    tokenizer.backend_tokenizer.enable_truncation(min(window, LONGEST_INPUT))

    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch, "model.onnx")
        _export(encoder, exported)
        if int8:
            # reduce_range: without it, sums overflow on processors that lack VNNI.
            options = {"per_channel": True, "reduce_range": True, "op_types_to_quantize": ["MatMul"]}
            # It advises a pre-processing step, which users of this command cannot take.
            logging.disable(logging.WARNING)
            quantize_dynamic(exported, exported, weight_type=QuantType.QInt8, **options)
        with zipfile.ZipFile(output, "w") as archive:
            # Entries made this way carry no date, so the same model gives the same hash.
            archive.writestr(zipfile.ZipInfo("model.onnx"), exported.read_bytes())
            archive.writestr(zipfile.ZipInfo("tokenizer.json"), tokenizer.backend_tokenizer.to_str())
    with output.open("rb") as written:
        sha256 = hashlib.file_digest(written, "sha256").hexdigest()
    return {"sha256": sha256, "modelType": encoder.config.model_type, "pooling": pooling}


def _download(repository: str) -> Path:
    return Path(
        snapshot_download(repository, allow_patterns=["*.json", "*.txt", "*.model", "model.safetensors"])
    )


def _json(path: Path, absent: Any) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else absent


def _pooling(folder: Path) -> str:
    layers = {module["type"].rpartition(".")[2] for module in _json(folder / "modules.json", [])}
    config = _json(folder / "1_Pooling/config.json", {"pooling_mode_mean_tokens": True})
    modes = [POOLINGS.get(name) for name, on in config.items() if name.startswith("pooling_mode_") and on]
    if layers - {"Transformer", "Pooling", "Normalize"} or len(modes) != 1 or not modes[0]:
        raise InvalidInput(
            "Only a transformer with mean or CLS pooling, and no further layer, can be packed."
        )
    return modes[0]


def _export(encoder: Any, path: Path) -> None:
    # These are the inputs that ML Commons gives each architecture.
    inputs = ["input_ids", "attention_mask"]
    if encoder.config.model_type in ("bert", "albert"):
        inputs.append("token_type_ids")

    class Positional(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.encoder = encoder

        def forward(self, *tensors: Any) -> Any:
            return self.encoder(**dict(zip(inputs, tensors, strict=True))).last_hidden_state

    # The sample is padded, so that the trace keeps the attention mask.
    mask = torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            Positional().eval(),
            (mask * 100, mask, mask * 0)[: len(inputs)],
            path,
            input_names=inputs,
            output_names=["last_hidden_state"],
            dynamic_axes={name: {0: "batch", 1: "tokens"} for name in [*inputs, "last_hidden_state"]},
            opset_version=OPSET,
            dynamo=False,
        )
