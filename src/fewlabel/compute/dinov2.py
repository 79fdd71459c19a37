"""The image model DINOv2 as a graph."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.compute.graph import Graph, Value, has_float_weight

BICUBIC = -0.75  # This is PyTorch's coefficient for bicubic resizing, with which the model was trained.


def is_supported(config: Mapping[str, Any], weights: Path) -> bool:
    """Say whether this is the plain architecture, saved as the published models are."""
    if config.get("model_type") != "dinov2" or config.get("hidden_act") != "gelu" or config.get("use_swiglu_ffn"):
        return False
    return has_float_weight(weights, "encoder.layer.0.attention.attention.query.bias")


def build(config: Mapping[str, Any], weights: Path, side: int) -> bytes:
    """Build a model that takes `pixels`, shaped (side, side, 3), and gives the class token."""
    graph, depth = Graph(weights, config), config["num_hidden_layers"]
    tokens = _embed(graph, "pixels", side)
    for layer in range(depth):
        tokens = _block(graph, tokens, layer, first_only=layer == depth - 1)
    return graph.serialised("pixels", [side, side, 3], [graph.norm(tokens, "layernorm")])


def _embed(graph: Graph, pixels: Value, side: int) -> Value:
    op, patch, width = graph.op, graph.config["patch_size"], graph.config["hidden_size"]
    kernel, bias = graph.layer("embeddings.patch_embeddings.projection")
    places, grid = graph.weight("embeddings.position_embeddings")[0], side // patch
    known = round((len(places) - 1) ** 0.5)
    square = places[1:].reshape(known, known, width).transpose(2, 0, 1)[None]
    resized = op("Resize", square, "", "", [1, width, grid, grid], mode="cubic", cubic_coeff_a=BICUBIC)
    image = op("Unsqueeze", op("Transpose", pixels, perm=[2, 0, 1]), [0])
    patches = op("Add", op("Conv", image, kernel, bias, strides=[patch, patch]), resized)
    rows = op("Transpose", op("Reshape", patches, [1, width, -1]), perm=[0, 2, 1])
    return op("Concat", graph.weight("embeddings.cls_token") + places[0], rows, axis=1)


def _block(graph: Graph, tokens: Value, layer: int, first_only: bool) -> Value:
    op, name = graph.op, f"encoder.layer.{layer}."
    projected = graph.dense(graph.norm(tokens, f"{name}norm1"), *graph.projections(f"{name}attention.attention"))
    output = graph.layer(f"{name}attention.output.dense", f"{name}layer_scale1")
    change = graph.dense(graph.attention(projected, first_only), *output)
    tokens = op("Add", op("Slice", tokens, [0], [1], [1]) if first_only else tokens, change)

    # Rounding this layer in the first block would do more harm than all other rounding together, above all to
    # drawings and screenshots.
    widen = graph.dense if layer else graph.exact
    hidden = op("Gelu", widen(graph.norm(tokens, f"{name}norm2"), *graph.layer(f"{name}mlp.fc1")))
    # A few tokens are far larger here than the rest, so each gets its own scale before it is rounded.
    peaks = op("Max", op("ReduceMax", hidden, [2]), np.float32(0.2))
    matrix, bias = graph.layer(f"{name}mlp.fc2", f"{name}layer_scale2")
    change = op("Mul", graph.dense(op("Div", hidden, peaks), matrix, ""), peaks)
    return op("Add", tokens, op("Add", change, bias))
