"""DINOv2 as an ONNX graph with 8-bit products, made from its published weights. It needs no PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file

from fewlabel.arrays import Floats

LARGEST_WEIGHT = 127
BICUBIC = -0.75  # This is PyTorch's coefficient for bicubic resizing, with which the model was trained.
Value = Any  # The name of a value in the graph, or an array for a constant.


def is_supported(config: Mapping[str, Any], weights: Path) -> bool:
    """Say whether this is the plain architecture, saved as the published models are."""
    if config.get("model_type") != "dinov2" or config.get("hidden_act") != "gelu" or config.get("use_swiglu_ffn"):
        return False
    with safe_open(weights, "np") as file:
        name = "encoder.layer.0.attention.attention.query.bias"
        return name in file.keys() and file.get_slice(name).get_dtype() == "F32"  # noqa: SIM118


def build(config: Mapping[str, Any], weights: Path, side: int) -> bytes:
    """Build a model that takes `pixels`, shaped (side, side, 3), and gives the class token."""
    graph = _Graph(load_file(weights), config)
    tokens = graph.embed("pixels", side)
    for layer in range(depth := config["num_hidden_layers"]):
        tokens = graph.block(tokens, f"encoder.layer.{layer}.", layer == 0, layer == depth - 1)
    return graph.serialised(graph.norm(tokens, "layernorm"), side)


class _Graph:
    def __init__(self, weights: Mapping[str, Floats], config: Mapping[str, Any]) -> None:
        self._weights, self._config = weights, config
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def embed(self, pixels: Value, side: int) -> Value:
        op, patch, width = self._op, self._config["patch_size"], self._config["hidden_size"]
        kernel, bias = self._layer("embeddings.patch_embeddings.projection")
        places, grid = self._weights["embeddings.position_embeddings"][0], side // patch
        known = round((len(places) - 1) ** 0.5)
        square = places[1:].reshape(known, known, width).transpose(2, 0, 1)[None]
        resized = op("Resize", square, "", "", [1, width, grid, grid], mode="cubic", cubic_coeff_a=BICUBIC)
        image = op("Unsqueeze", op("Transpose", pixels, perm=[2, 0, 1]), [0])
        patches = op("Add", op("Conv", image, kernel, bias, strides=[patch, patch]), resized)
        rows = op("Transpose", op("Reshape", patches, [1, width, -1]), perm=[0, 2, 1])
        return op("Concat", self._weights["embeddings.cls_token"] + places[0], rows, axis=1)

    def block(self, tokens: Value, name: str, is_first: bool, is_last: bool) -> Value:
        op, normed = self._op, self.norm(tokens, f"{name}norm1")
        projections = [self._layer(f"{name}attention.attention.{part}") for part in ("query", "key", "value")]
        together = self._dense(normed, *map(np.concatenate, zip(*projections, strict=True)))
        queries, keys, values = op("Split", together, outputs=3, axis=2, num_outputs=3)
        if is_last:  # Only the class token is read afterwards.
            queries, tokens = (op("Slice", rows, [0], [1], [1]) for rows in (queries, tokens))
        heads = self._config["num_attention_heads"]
        attended = op("MultiHeadAttention", queries, keys, values, num_heads=heads, domain="com.microsoft")
        output = self._layer(f"{name}attention.output.dense", f"{name}layer_scale1")
        tokens = op("Add", tokens, self._dense(attended, *output))

        # Rounding this layer in the first block would do more harm than all other rounding together, above all to
        # drawings and screenshots.
        widen = self._exact if is_first else self._dense
        hidden = op("Gelu", widen(self.norm(tokens, f"{name}norm2"), *self._layer(f"{name}mlp.fc1")))
        # A few tokens are far larger here than the rest, so each gets its own scale before it is rounded.
        peaks = op("Max", op("ReduceMax", hidden, [2]), np.float32(0.2))
        matrix, bias = self._layer(f"{name}mlp.fc2", f"{name}layer_scale2")
        change = op("Mul", self._dense(op("Div", hidden, peaks), matrix, ""), peaks)
        return op("Add", tokens, op("Add", change, bias))

    def norm(self, tokens: Value, name: str) -> Value:
        return self._op("LayerNormalization", tokens, *self._layer(name), epsilon=self._config["layer_norm_eps"])

    def serialised(self, output: Value, side: int) -> bytes:
        inputs = [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, [side, side, 3])]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "dinov2", inputs, outputs, self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString())

    def _layer(self, name: str, gain: str | None = None) -> tuple[Floats, Floats]:
        matrix, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        if gain is None:
            return matrix, bias
        factors = self._weights[f"{gain}.lambda1"]
        return matrix * factors[:, None], bias * factors

    def _exact(self, rows: Value, matrix: Floats, bias: Value) -> Value:
        return self._op("Add", self._op("MatMul", rows, matrix.T), bias)

    def _dense(self, rows: Value, matrix: Floats, bias: Value) -> Value:
        # AVX2 adds the products of neighbouring weights in 16 bits, so each pair's sum must fit in 8 bits too.
        peaks = np.maximum(np.abs(matrix).max(axis=1), np.abs(matrix[:, ::2] + matrix[:, 1::2]).max(axis=1))
        steps = np.maximum(peaks, 1e-20) / LARGEST_WEIGHT
        rounded = np.rint(matrix.T / steps).astype(np.int8)
        return self._op("DynamicQuantizeMatMul", rows, rounded, steps, "", bias, domain="com.microsoft")

    def _op(self, kind: str, *inputs: Value, outputs: int = 1, **attributes: Any) -> Value:
        names = [f"value {len(self._nodes)}.{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(kind, list(map(self._name, inputs)), names, **attributes))
        return names[0] if outputs == 1 else names

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        name = f"constant {len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
