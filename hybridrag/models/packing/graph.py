"""Writes an ONNX graph that encodes one text, with weights in fp32 or in int8."""

from enum import Enum, auto
from typing import Any

import numpy
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]
Value = str
"""The name of a tensor in the graph."""

OPSET, IR_VERSION = 17, 8
"""ML Commons runs onnxruntime 1.16."""
CONTRIB = "com.microsoft"
LARGEST_WEIGHT = 63
"""Weights use seven bits. With eight, sums overflow on processors that lack VNNI."""


class Precision(Enum):
    FP32 = auto()
    INT8 = auto()
    """Only the wide input that follows an activation, which has the largest outliers, is scaled by token."""
    INT8_BY_TOKEN = auto()
    """So is every other input. That is an eighth slower, but one large value cannot blur other tokens."""


class Graph:
    """Collects operators. Its input is `input_ids`, of the shape (1, tokens)."""

    def __init__(self, precision: Precision) -> None:
        self._precision = precision
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        length = self.op("Gather", self.op("Shape", "input_ids"), numpy.int64(1))
        self.positions = self.op("Range", numpy.int64(0), length, numpy.int64(1))

    def op(self, kind: str, *inputs: object, **attributes: Any) -> Value:
        """Adds an operator. An input that is not a `Value` becomes a constant."""
        return self._add(kind, inputs, 1, attributes)[0]

    def split(self, value: Value, parts: int, axis: int) -> list[Value]:
        return self._add("Split", (value,), parts, {"axis": axis})

    def lookup(self, table: Array, rows: Value) -> Value:
        if self._precision is Precision.FP32:
            return self.op("Gather", table, rows)
        numbers, scales = _quantized(table, 127)
        found = self.op("Cast", self.op("Gather", numbers, rows), to=TensorProto.FLOAT)
        return self.op("Mul", found, self.op("Gather", scales, rows))

    def linear(self, x: Value, weight: Array, bias: Array | None = None) -> Value:
        """As PyTorch's `Linear`, whose weight has a row for each output."""
        if self._precision is Precision.FP32:
            product = self.op("MatMul", x, weight.T)
        else:
            numbers, scales = _quantized(weight, LARGEST_WEIGHT)
            weights = numbers.T, scales.ravel()
            outputs, inputs = weight.shape
            if self._precision is Precision.INT8 and inputs <= outputs:
                no_zero_point = ""
                added = () if bias is None else (no_zero_point, bias)
                return self.op("DynamicQuantizeMatMul", x, *weights, *added, domain=CONTRIB)
            largest = self.op("Add", self.op("ReduceMax", self.op("Abs", x), axes=[-1]), numpy.float32(1e-12))
            scaled = self.op("Mul", x, self.op("Reciprocal", largest))
            product = self.op("DynamicQuantizeMatMul", scaled, *weights, domain=CONTRIB)
            product = self.op("Mul", product, largest)
        return product if bias is None else self.op("Add", product, bias)

    def activation(self, name: str, x: Value) -> Value:
        """`name` is as in a model's `config.json`. Raises KeyError for any other."""
        if name in ("silu", "swish"):
            return self.op("Mul", x, self.op("Sigmoid", x))
        kind = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}[name]
        return self.op(kind, x, domain=CONTRIB)

    def heads(self, projected: Value, count: int, size: int) -> list[Value]:
        """Parts a joint projection into queries, keys and values, each of the shape (heads, tokens, size)."""
        by_token = self.op("Reshape", projected, [-1, 3 * count, size])
        return self.split(self.op("Transpose", by_token, perm=[1, 0, 2]), 3, axis=0)

    def attention(self, queries: Value, keys: Value, values: Value, bias: Value | None = None) -> Value:
        """The queries must be scaled already."""
        scores = self.op("MatMul", queries, self.op("Transpose", keys, perm=[0, 2, 1]))
        weights = self.op("Softmax", self.op("Add", scores, bias) if bias else scores, axis=-1)
        by_token = self.op("Transpose", self.op("MatMul", weights, values), perm=[1, 0, 2])
        return self.op("Unsqueeze", self.op("Flatten", by_token, axis=1), [0])

    def serialized(self, inputs: list[str], output: Value) -> bytes:
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [output], ["last_hidden_state"])],
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"]) for name in inputs],
            [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, [1, "tokens", None])],
            self._constants,
        )
        self._constants.clear()  # The graph has its own copy, and they are large.
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(CONTRIB, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION).SerializeToString()
        )

    def _add(
        self, kind: str, inputs: tuple[object, ...], count: int, attributes: dict[str, Any]
    ) -> list[Value]:
        names = [input if isinstance(input, str) else self._constant(input) for input in inputs]
        outputs = [f"{kind}.{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def _constant(self, value: object) -> Value:
        name = f"constant.{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(numpy.asarray(value), name))
        return name


def _quantized(rows: Array, largest: int) -> tuple[Array, Array]:
    """Gives whole numbers, and for each row the scale that turns them back."""
    scales = (numpy.abs(rows).max(axis=1, keepdims=True) / largest).clip(min=1e-12)
    return numpy.rint(rows / scales).astype(numpy.int8), scales
