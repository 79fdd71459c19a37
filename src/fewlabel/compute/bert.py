"""Text models of BERT's architecture as a graph."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.compute.cores import session_of
from fewlabel.compute.graph import Graph, Value, has_float_weight

WORDS = "embeddings.word_embeddings.weight"


def is_supported(config: Mapping[str, Any], weights: Path) -> bool:
    """Say whether this is the plain architecture, saved without a head."""
    is_plain = config.get("hidden_act") == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    return config.get("model_type") == "bert" and is_plain and has_float_weight(weights, "embeddings.LayerNorm.weight")


class Bert:
    def __init__(self, config: Mapping[str, Any], weights: Path, layers: Sequence[int]) -> None:
        """`layers` are counted from 1."""
        graph, self._words = Graph(weights, config), _mapped(weights, WORDS)
        first_type = graph.weight("embeddings.token_type_embeddings.weight")[0]
        self._places = graph.weight("embeddings.position_embeddings.weight") + first_type
        states = [graph.norm("tokens", "embeddings.LayerNorm")]
        for layer in range(max(layers)):
            states.append(_block(graph, states[-1], f"encoder.layer.{layer}."))
        shape = ["texts", "length", config["hidden_size"]]
        self._session = session_of(graph.serialised("tokens", shape, [states[layer] for layer in layers]))

    def __call__(self, ids: Ints) -> list[Floats]:
        """Return each layer's token vectors, for texts of one length."""
        return list(self._session.run(None, {"tokens": self._words[ids] + self._places[: ids.shape[1]]}))


def _block(graph: Graph, tokens: Value, name: str) -> Value:
    op, dense = graph.op, graph.dense_by_token
    attended = graph.attention(dense(tokens, *graph.projections(f"{name}attention.self")))
    change = dense(attended, *graph.layer(f"{name}attention.output.dense"))
    tokens = graph.norm(op("Add", tokens, change), f"{name}attention.output.LayerNorm")
    hidden = op("Gelu", dense(tokens, *graph.layer(f"{name}intermediate.dense")))
    change = dense(hidden, *graph.layer(f"{name}output.dense"))
    return graph.norm(op("Add", tokens, change), f"{name}output.LayerNorm")


def _mapped(weights: Path, name: str) -> Floats:
    """Map a tensor of a safetensors file. A multilingual vocabulary takes 400 MB, and a pool uses little of it."""
    with weights.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        entry = json.loads(file.read(header_size))[name]
    offset = 8 + header_size + entry["data_offsets"][0]
    return np.asarray(np.memmap(weights, "<f4", "r", offset, tuple(entry["shape"])))
