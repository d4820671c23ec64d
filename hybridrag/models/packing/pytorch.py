"""Exports the graph of any other architecture. Needs the extra `pack`."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModel

from hybridrag.models.packing.architectures import inputs_of
from hybridrag.models.packing.graph import OPSET


def export(folder: Path) -> bytes:
    encoder = AutoModel.from_pretrained(folder, attn_implementation="eager").float()
    inputs = inputs_of(encoder.config.model_type)

    class Positional(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.encoder = encoder

        def forward(self, *tensors: Any) -> Any:
            return self.encoder(**dict(zip(inputs, tensors, strict=True))).last_hidden_state

    # The sample is padded, so that the trace keeps the attention mask.
    mask = torch.tensor([[1, 1, 1, 1], [1, 1, 0, 0]])
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        path = Path(scratch, "model.onnx")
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
        return path.read_bytes()


def quantized(graph: bytes) -> bytes:
    # It advises a pre-processing step, which users of this command cannot take.
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "model.onnx")).write_bytes(graph)
        # reduce_range: without it, sums overflow on processors that lack VNNI.
        options = {"per_channel": True, "reduce_range": True, "op_types_to_quantize": ["MatMul"]}
        quantize_dynamic(path, path, weight_type=QuantType.QInt8, **options)
        return path.read_bytes()
