"""A model from transformers, on a GPU if there is one."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.compute import device, to_device, to_host
from fewlabel.errors import FewlabelError, listing

WEIGHTS = "model.safetensors"


def has_gpu() -> bool:
    return bool(find_spec("transformers") and device())


class TorchModel:
    """`forward` takes the model and a batch, and gives one row per input."""

    def __init__(self, folder: Path, forward: Callable[[Any, Any], Any]) -> None:
        try:
            import torch  # noqa: F401
            import transformers
        except ImportError as error:
            raise FewlabelError("This encoder needs the extra `images`. Run: pip install torch transformers") from error
        transformers.logging.disable_progress_bar()
        self.device, self._forward = device(), forward
        transformers.logging.set_verbosity_error()
        try:
            model, loading = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        except (ValueError, OSError, RuntimeError) as error:
            raise FewlabelError(f"Could not load the model in {folder}: {str(error).splitlines()[0]}") from error
        # Transformers fills in random numbers for weights that the file lacks. Only the pooler can be done without.
        if missing := sorted(name for name in loading["missing_keys"] if not name.startswith("pooler.")):
            raise FewlabelError(f"The model in {folder} lacks the weights {listing(missing, 3)}. Choose another.")
        self.has_pooler = not loading["missing_keys"]
        self._model = model.float().eval().to(self.device or "cpu")

    def __call__(self, inputs: Sequence[Array], batch_size: int) -> Floats:
        """Pad every batch to one shape, since rounding depends on the shape and copies must get equal features."""
        import torch

        results = []
        for start in range(0, len(inputs), batch_size):
            some = list(inputs[start : start + batch_size])
            batch = to_device(np.stack(some + some[-1:] * (batch_size - len(some))), self.device or "cpu")
            with torch.inference_mode():
                results.append(self._forward(self._model, batch)[: len(some)])
        return to_host(torch.cat(results))
