"""A text model as an encoder. A text that is too long for the model is read in pieces, whose vectors are averaged."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, unit
from fewlabel.encoders import boilerplate, pytorch, runners
from fewlabel.encoders.base import Encoder, Spec
from fewlabel.encoders.hub import ModelFiles
from fewlabel.encoders.usage import ACTIVATIONS, POOLINGS, Usage, usage_of
from fewlabel.errors import FewlabelError

ONNX_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
MOST_TOKENS = 8192  # Of a longer text, evenly spread pieces with this many tokens in all are read.
SHORT_TEXT = 60  # In characters. Longer texts go in smaller batches, so that labelling can start as soon.
CHARACTERS_PER_TOKEN = 20  # Hardly any token is longer.


class TextEncoder(Encoder):
    """Its weights, precision and usage are settled when a project is made, and kept in the spec.

    The spec's `layers`, counted from 1, each give one block of features. Without them, the model's output does.
    """

    def __init__(self, spec: Spec) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        files = ModelFiles(spec)
        vocabulary = files.require("tokenizer.json")
        spec = spec if "sha256" in spec else _settled(files, spec)
        self._usage = usage = Usage(**spec.get("usage", {}))
        dense_files = [step[0] for step in usage.steps if step]
        self.spec = spec | files.pin([spec["weights"], *spec.get("external_data", ()), *dense_files])
        try:
            self._dense = {name: load_file(files.require(name)) for name in dense_files}
            self._tokenizer = Tokenizer.from_file(str(vocabulary))
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
            self._run = _runner(files, spec)
            self._learn_frame()
            self.spec["width"] = len(self._vectors(["a"])[0])
        except FewlabelError:
            raise
        except Exception as error:  # None of these libraries has a common error type.
            raise FewlabelError(f"Could not load the text model {files.name}: {error}") from error
        length = np.clip(spec.get("mean_length", 0), SHORT_TEXT, 5 * MOST_TOKENS)
        self.batch_size = max(int(self._run.batch_size * SHORT_TEXT / length), 4)
        self.can_use_gpu = isinstance(self._run, runners.ThroughTransformers)

    def encode(self, contents: Sequence[str], origin: Path | None) -> Floats:
        texts = list(filter(None, dict.fromkeys(contents)))
        vectors = dict(zip(texts, self._vectors(texts), strict=True))
        return self.rows([vectors.get(text) for text in contents])

    def _learn_frame(self) -> None:
        """Find the special tokens that go before and after a text, and the length of the prompt."""
        framed = self._tokenizer.encode("a")
        own = [place for place, is_special in enumerate(framed.special_tokens_mask) if not is_special]
        self._before, self._after = framed.ids[: own[0]], framed.ids[own[-1] + 1 :]
        self._prompt_length = len(self._tokenizer.encode(self._usage.prompt.rstrip(), add_special_tokens=False).ids)
        is_all_pooled = self._usage.pools_prompt or not self._prompt_length
        self._unpooled = 0 if is_all_pooled else len(self._before) + self._prompt_length

    def _vectors(self, texts: list[str]) -> list[Floats]:
        usage, shared = self._usage, set(self.spec.get("boilerplate", ()))
        texts = [boilerplate.without(text, shared) for text in texts]
        if not usage.reads_all:
            texts = [text[: CHARACTERS_PER_TOKEN * usage.tokens] for text in texts]
        prompted = [(usage.prompt + text).encode(errors="replace").decode() for text in texts]
        prompted = [text.lower() for text in prompted] if usage.lower_case else prompted
        tokenised = self._tokenizer.encode_batch_fast(prompted, add_special_tokens=False)
        pieces = [list(self._pieces(one.ids)) for one in tokenised]
        vectors = iter(self._run([piece for some in pieces for piece in some], self._pool))
        means = (np.mean([next(vectors) for _ in some], axis=0) for some in pieces)
        block_count = len(self.spec.get("layers", ())) or 1
        return [unit(mean.reshape(block_count, -1)).ravel() for mean in means]

    def _pieces(self, ids: list[int]) -> Iterator[list[int]]:
        """Cut a text into pieces of equal length, each with the prompt and the special tokens."""
        prompt, ids = ids[: self._prompt_length], ids[self._prompt_length :]
        room = self._usage.tokens - len(self._before) - len(prompt) - len(self._after)
        ids = ids if self._usage.reads_all else ids[:room]
        count = max(-(-len(ids) // room), 1)
        most = MOST_TOKENS // self._usage.tokens
        for number in range(count) if count <= most else np.linspace(0, count - 1, most, dtype=int).tolist():
            own = ids[number * len(ids) // count : (number + 1) * len(ids) // count]
            yield [*self._before, *prompt, *own, *self._after] or [0]

    def _pool(self, layers: list[Floats]) -> Floats:
        def pooled(tokens: Floats, pooling: str) -> Floats:
            start = 0 if pooling == "cls" else min(self._unpooled, tokens.shape[1] - 1)
            return POOLINGS[pooling](tokens[:, start:])

        rows = np.hstack([pooled(tokens, pooling) for tokens in layers for pooling in self._usage.poolings])
        for step in self._usage.steps:
            rows = self._through_dense(rows, *step) if step else unit(rows)
        return rows

    def _through_dense(self, rows: Floats, file: str, activation: str) -> Floats:
        # A matrix product's rounding would depend on the number of rows.
        products = np.einsum("ij,kj->ik", rows, self._dense[file]["linear.weight"])
        return ACTIVATIONS[activation](products + self._dense[file].get("linear.bias", 0))


def _settled(files: ModelFiles, spec: Spec) -> Spec:
    choices = [pytorch.WEIGHTS, *ONNX_WEIGHTS] if pytorch.has_gpu() else [*ONNX_WEIGHTS, pytorch.WEIGHTS]
    weights = spec.get("weights") or files.first(*choices)
    spec = spec | {"weights": weights, "usage": spec.get("usage") or asdict(usage_of(files))}
    if weights != pytorch.WEIGHTS:
        return spec | {"external_data": _external_data(files, weights)}
    from fewlabel.compute import bert

    is_quick = not pytorch.has_gpu() and bert.is_supported(files.json("config.json"), files.require(weights))
    return spec | {"precision": "int8"} if is_quick else spec


def _external_data(files: ModelFiles, weights: str) -> list[str]:
    """Return the files beside an ONNX graph that hold its weights."""
    import onnx
    from google.protobuf.message import DecodeError

    try:
        graph: Any = onnx.load(files.require(weights), load_external_data=False).graph
    except DecodeError as error:
        raise FewlabelError(f"The file {weights} of the model {files.name} is not an ONNX model.") from error
    tensors = [*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)]
    places = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    return [str(PurePosixPath(weights).parent / place) for place in sorted(places)]


def _runner(files: ModelFiles, spec: Spec) -> runners.Runner:
    weights, layers = files.require(spec["weights"]), spec.get("layers", ())
    if spec["weights"] != pytorch.WEIGHTS:
        return runners.OnnxFile(weights)
    if spec.get("precision") == "int8":
        return runners.InEightBits(files.json("config.json"), weights, layers)
    return runners.ThroughTransformers(files.require("config.json").parent, layers)
