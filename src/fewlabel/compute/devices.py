"""Moving work to a PyTorch device, such as a GPU."""

import os
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError

# These are the amounts of work, in multiplications, that repay a copy to the device and the start of the device.
WORTH_A_COPY = 5e8
WORTH_A_START = 2e11  # Importing PyTorch and starting CUDA take seconds.


def device(work: float = WORTH_A_START) -> str | None:
    """Pick the device for this much work, or None for NumPy. FEWLABEL_DEVICE is auto, cpu, or a name like cuda:1."""
    name = os.environ.get("FEWLABEL_DEVICE", "auto")
    must_start = name == "auto" and "torch" not in sys.modules
    return None if work < (WORTH_A_START if must_start else WORTH_A_COPY) else _resolve(name)


@cache
def _resolve(name: str) -> str | None:
    if name == "cpu" or (name == "auto" and not (shutil.which("nvidia-smi") and find_spec("torch"))):
        return None
    try:
        import torch

        if name == "auto":
            return "cuda" if torch.cuda.is_available() else None
        torch.zeros(1, device=name)
    except (ImportError, RuntimeError, AssertionError) as error:
        reason = str(error).splitlines()[0]
        raise FewlabelError(f"Cannot use the device {name!r}: {reason}. Pass --device cpu.") from error
    return name


def to_device(array: Array, name: str) -> Any:
    import torch

    return torch.tensor(array, device=name, dtype=torch.float32 if array.dtype.kind == "f" else None)


def to_host(tensor: Any) -> Array:
    array: Array = tensor.cpu().numpy()
    return array


def has_room(name: str, size: int) -> bool:
    """Say whether this many bytes can stay on the device and still leave most of its memory to others."""
    import torch

    return name.startswith("cuda") and bool(4 * size < torch.cuda.mem_get_info(torch.zeros(1, device=name).device)[0])
