"""A sentence encoder that gives the mean token vector at unit length. It runs on ONNX Runtime or transformers."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, unit
from fewlabel.compute import core_count, on_all_cores, session_of
from fewlabel.encoders import pytorch
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.hub import ModelFiles
from fewlabel.errors import FewlabelError

DEFAULT_MODEL, GPU_MODEL = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MOST_TOKENS = 256
MOST_CHARACTERS = 20 * MOST_TOKENS
PADDING = -1
LENGTH_STEP = 8
DEVICE_BATCH_TOKENS, CPU_BATCH_TOKENS = 8192, 256


class TextEncoder(Encoder):
    """Which weights it runs on is settled when a project is made, and kept in the spec."""

    def __init__(self, spec: Spec) -> None:
        from tokenizers import Tokenizer

        if "weights" in spec:
            files, choices = ModelFiles(spec), [spec["weights"]]
        elif pytorch.has_gpu():
            files, choices = ModelFiles({"name": GPU_MODEL} | spec), [pytorch.WEIGHTS, *ONNX_WEIGHTS]
        else:
            files, choices = ModelFiles({"name": DEFAULT_MODEL} | spec), [*ONNX_WEIGHTS, pytorch.WEIGHTS]
        vocabulary, weights = files.require("tokenizer.json"), files.require(*choices)
        self.spec = files.pin(weights) | {"weights": weights.relative_to(vocabulary.parent).as_posix()}
        self._model = None
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            if weights.name == pytorch.WEIGHTS:
                self._model = pytorch.TorchModel(files.require("config.json").parent, _sum_of_tokens)
            else:
                self._session = session_of(weights)
                self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        except Exception as error:  # None of these libraries has a common error type.
            raise FewlabelError(f"Could not load the text model {files.name}: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self.batch_size = 16_384 if self._model and self._model.device else 128 * core_count()
        self.spec["width"] = len(self._vectors(["a"])[0])

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        texts = list(filter(None, dict.fromkeys(contents)))
        vectors = dict(zip(texts, self._vectors(texts), strict=True))
        return self.rows([vectors.get(text) for text in contents])

    def _vectors(self, texts: list[str]) -> list[Floats]:
        encodable = [text[:MOST_CHARACTERS].encode(errors="replace").decode() for text in texts]
        if self._model:
            return self._in_batches(self._model, [one.ids for one in self._tokenizer.encode_batch_fast(encodable)])
        # One text per core at a time needs no padding, and on a CPU it is as fast as batches are.
        return on_all_cores(self._vector, encodable)

    def _vector(self, text: str) -> Floats:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(vector / np.linalg.norm(vector))

    @staticmethod
    def _in_batches(model: pytorch.TorchModel, tokens: list[list[int]]) -> list[Floats]:
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids) + -len(ids) % LENGTH_STEP].append(row)
        vectors: dict[int, Floats] = {}
        for length, rows in by_length.items():
            padded = np.array([tokens[row] + [PADDING] * (length - len(tokens[row])) for row in rows])
            batch_size = (DEVICE_BATCH_TOKENS if model.device else CPU_BATCH_TOKENS) // length
            vectors.update(zip(rows, unit(model(list(padded), batch_size)), strict=True))
        return [vectors[row] for row in range(len(tokens))]


def _sum_of_tokens(model: Any, ids: Any) -> Any:
    """Sum the token vectors. Once it is scaled to unit length, the sum is the same as the mean."""
    real = ids != PADDING
    return (model(input_ids=ids * real, attention_mask=real.long()).last_hidden_state * real[..., None]).sum(axis=1)
