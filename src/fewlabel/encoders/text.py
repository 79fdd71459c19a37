"""A sentence encoder on ONNX Runtime: token vectors, averaged, at unit length."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.hub import ModelFiles
from fewlabel.errors import FewlabelError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MOST_TOKENS = 256
MOST_CHARACTERS = 20 * MOST_TOKENS


class TextEncoder(Encoder):
    batch_size = 256

    def __init__(self, spec: Spec) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        files = ModelFiles({"name": DEFAULT_MODEL} | spec)
        vocabulary = files.require("tokenizer.json")
        weights = files.require(*([spec["weights"]] if "weights" in spec else WEIGHTS))
        self.spec = files.pin(weights) | {"weights": weights.relative_to(vocabulary.parent).as_posix()}
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        try:
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # neither library has a common error type
            raise FewlabelError(f"Could not load the text model {files.name}: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self._inputs = [tensor.name for tensor in self._session.get_inputs()]
        self.spec["width"] = len(self._vector("a"))

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        return self.each(lambda text: self._vector(text) if text else None, contents)

    def _vector(self, text: str) -> Floats:
        encodable = text[:MOST_CHARACTERS].encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(encodable).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        vector = output.mean(axis=0) if output.ndim == 2 else output
        return np.asarray(vector / np.linalg.norm(vector))
