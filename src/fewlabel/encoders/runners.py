"""The ways to run a text model. Each takes texts as token ids, and gives `pool` of each text's token vectors."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.compute import core_count, on_all_cores, session_of
from fewlabel.encoders.pytorch import TorchModel

Pieces = Sequence[list[int]]
Pooling = Callable[[list[Floats]], Floats]  # From each layer's (texts, tokens, width) to one row per text.
CPU_BATCH_TOKENS, DEVICE_BATCH_TOKENS = 256, 8192
PADDING = -1
LENGTH_STEP = 8


class Runner(ABC):
    batch_size: int  # So many short texts take about a second.

    @abstractmethod
    def __call__(self, pieces: Pieces, pool: Pooling) -> list[Floats]: ...


class InEightBits(Runner):
    """Texts of one length run together, so none needs padding."""

    def __init__(self, config: dict[str, Any], weights: Path, layers: Sequence[int]) -> None:
        from fewlabel.compute.bert import Bert

        self._model = Bert(config, weights, layers or [config["num_hidden_layers"]])
        self.batch_size = 512 * core_count()

    def __call__(self, pieces: Pieces, pool: Pooling) -> list[Floats]:
        batches = [rows for _, _, rows in _batches(pieces, CPU_BATCH_TOKENS)]
        results = on_all_cores(lambda rows: pool(self._model(np.array([pieces[row] for row in rows]))), batches)
        vectors = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
        return [vectors[row] for row in range(len(pieces))]


class OnnxFile(Runner):
    """A published graph may round a whole batch on one scale, so it gets one text at a time."""

    def __init__(self, path: Path) -> None:
        self._session = session_of(path)
        self._types = {one.name: np.int32 if "int32" in one.type else np.int64 for one in self._session.get_inputs()}
        self.batch_size = 128 * core_count()

    def __call__(self, pieces: Pieces, pool: Pooling) -> list[Floats]:
        def vector(piece: list[int]) -> Floats:
            count = len(piece)
            known = {"input_ids": piece, "attention_mask": [1] * count, "token_type_ids": [0] * count}
            known["position_ids"] = list(range(count))
            inputs = {name: np.array([known[name]], kind) for name, kind in self._types.items() if name in known}
            output = self._session.run(None, inputs)[0].astype(np.float32)
            return np.asarray((pool([output]) if output.ndim == 3 else output)[0])

        return on_all_cores(vector, pieces)


class ThroughTransformers(Runner):
    def __init__(self, folder: Path, layers: Sequence[int]) -> None:
        self._layers, self._model = layers, TorchModel(folder, self._forward)
        self.batch_size = 16_384 if self._model.device else 128 * core_count()

    def __call__(self, pieces: Pieces, pool: Pooling) -> list[Floats]:
        vectors: dict[int, Floats] = {}
        tokens = DEVICE_BATCH_TOKENS if self._model.device else CPU_BATCH_TOKENS
        for length, size, rows in _batches(pieces, tokens, LENGTH_STEP):
            padded = [np.array(pieces[row] + [PADDING] * (length - len(pieces[row]))) for row in rows]
            for row, layers in zip(rows, self._model(padded, size), strict=True):
                vectors[row] = pool(list(layers[:, None, : len(pieces[row])]))[0]
        return [vectors[row] for row in range(len(pieces))]

    def _forward(self, model: Any, ids: Any) -> Any:
        import torch

        is_real = ids != PADDING
        output = model(input_ids=ids * is_real, attention_mask=is_real.long(), output_hidden_states=True)
        return torch.stack([output.hidden_states[layer] for layer in self._layers] or [output.last_hidden_state], 1)


def _batches(pieces: Pieces, tokens: int, step: int = 1) -> Iterator[tuple[int, int, list[int]]]:
    """Group pieces by their length, rounded up to a `step`. Yield that length, a full batch's size, and a batch."""
    by_length = defaultdict(list)
    for row, piece in enumerate(pieces):
        by_length[len(piece) + -len(piece) % step].append(row)
    for length, rows in by_length.items():
        size = max(tokens // length, 1)
        for start in range(0, len(rows), size):
            yield length, size, rows[start : start + size]
