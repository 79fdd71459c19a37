"""Moving work to a PyTorch device, such as a GPU."""

import os
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError

# Both count multiplications.
WORTH_A_COPY = 5e8
WORTH_A_START = 2e11  # importing PyTorch and starting CUDA take seconds


def device(work: float = WORTH_A_START) -> str | None:
    """The device for this much work, or None for NumPy. FEWLABEL_DEVICE is auto, cpu, or a name such as cuda:1."""
    wish = os.environ.get("FEWLABEL_DEVICE", "auto")
    must_start = wish == "auto" and "torch" not in sys.modules
    return None if work < (WORTH_A_START if must_start else WORTH_A_COPY) else _resolve(wish)


@cache
def _resolve(wish: str) -> str | None:
    if wish == "cpu" or (wish == "auto" and not (shutil.which("nvidia-smi") and find_spec("torch"))):
        return None
    try:
        import torch

        if wish == "auto":
            return "cuda" if torch.cuda.is_available() else None
        torch.zeros(1, device=wish)
    except (ImportError, RuntimeError, AssertionError) as error:
        raise FewlabelError(
            f"Cannot use the device {wish!r}: {str(error).splitlines()[0]}. Pass --device cpu."
        ) from error
    return wish


def to_device(array: Array, name: str) -> Any:
    import torch

    return torch.tensor(array, device=name, dtype=torch.float32 if array.dtype.kind == "f" else None)


def to_host(tensor: Any) -> Array:
    array: Array = tensor.cpu().numpy()
    return array


def has_room(name: str, size: int) -> bool:
    """Whether this many bytes may stay on the device, and leave most of its memory to others."""
    import torch

    return name.startswith("cuda") and bool(4 * size < torch.cuda.mem_get_info(torch.zeros(1, device=name).device)[0])
