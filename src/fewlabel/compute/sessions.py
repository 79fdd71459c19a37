"""ONNX Runtime, as the encoders and the pool use it."""

from pathlib import Path
from typing import Any


def session_of(model: Path | bytes) -> Any:
    """A model on one thread. Callers run one input a core, which is faster than spreading each over all."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
