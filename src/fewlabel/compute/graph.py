"""Building a transformer as an ONNX graph with 8-bit products, from its published weights. It needs no PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from fewlabel.arrays import Floats

LARGEST_CODE = 127
Value = Any  # The name of a value in the graph, or an array for a constant.
Layer = tuple[Floats, Floats]  # A matrix with one row per output, and a bias.


def has_float_weight(weights: Path, name: str) -> bool:
    with safe_open(weights, "np") as file:
        return name in file.keys() and file.get_slice(name).get_dtype() == "F32"  # noqa: SIM118


class Graph:
    """Its values are shaped (inputs, tokens, width)."""

    def __init__(self, weights: Path, config: Mapping[str, Any]) -> None:
        self.weight: Callable[[str], Floats] = safe_open(weights, "np").get_tensor
        self.config = config
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def layer(self, name: str, gain: str | None = None) -> Layer:
        matrix, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        if gain is None:
            return matrix, bias
        factors = self.weight(f"{gain}.lambda1")
        return matrix * factors[:, None], bias * factors

    def projections(self, name: str) -> Layer:
        """Join the layers that make the queries, the keys and the values."""
        matrices, biases = zip(*(self.layer(f"{name}.{part}") for part in ("query", "key", "value")), strict=True)
        return np.concatenate(matrices), np.concatenate(biases)

    def attention(self, projected: Value, first_only: bool = False) -> Value:
        queries, keys, values = self.op("Split", projected, outputs=3, axis=2, num_outputs=3)
        if first_only:
            queries = self.op("Slice", queries, [0], [1], [1])
        heads = self.config["num_attention_heads"]
        return self.op("MultiHeadAttention", queries, keys, values, num_heads=heads, domain="com.microsoft")

    def norm(self, tokens: Value, name: str) -> Value:
        return self.op("LayerNormalization", tokens, *self.layer(name), epsilon=self.config["layer_norm_eps"])

    def exact(self, rows: Value, matrix: Floats, bias: Value) -> Value:
        return self.op("Add", self.op("MatMul", rows, matrix.T), bias)

    def dense(self, rows: Value, matrix: Floats, bias: Value) -> Value:
        """Round all rows on one scale, so the graph must get one input at a time."""
        return self.op("DynamicQuantizeMatMul", rows, *_rounded(matrix), "", bias, domain="com.microsoft")

    def dense_by_token(self, rows: Value, matrix: Floats, bias: Value) -> Value:
        """Round each token on its own scale, so that an input's result does not depend on the others in its batch."""
        op, step, zero = self.op, np.float32(1 / LARGEST_CODE), np.uint8(128)
        peaks = op("Max", op("ReduceMax", op("Abs", rows), [2]), np.float32(1e-12))
        codes = op("QuantizeLinear", op("Div", rows, peaks), step, zero)
        weights, steps = _rounded(matrix)
        product = op("MatMulIntegerToFloat", codes, weights, step, steps, zero, domain="com.microsoft")
        return op("Add", op("Mul", product, peaks), bias)

    def op(self, kind: str, *inputs: Value, outputs: int = 1, **attributes: Any) -> Value:
        names = [f"value {len(self._nodes)}.{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(kind, list(map(self._name, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def serialised(self, input: str, shape: Sequence[int | str], outputs: Sequence[Value]) -> bytes:
        starts = [helper.make_tensor_value_info(input, TensorProto.FLOAT, shape)]
        ends = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        graph = helper.make_graph(self._nodes, self.config["model_type"], starts, ends, self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _rounded(matrix: Floats) -> tuple[Any, Floats]:
    # AVX2 adds the products of neighbouring weights in 16 bits, so each pair's sum must fit in 8 bits too.
    peaks = np.maximum(np.abs(matrix).max(axis=1), np.abs(matrix[:, ::2] + matrix[:, 1::2]).max(axis=1))
    steps = np.maximum(peaks, 1e-20) / LARGEST_CODE
    return np.rint(matrix.T / steps).astype(np.int8), steps
