"""Moving work to a PyTorch device, such as a GPU."""

import os
import shutil
from functools import cache
from typing import Any

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError

WORTH_A_COPY = 5e8  # So many multiplications repay a copy to the device.


def device() -> str | None:
    """Pick the device for encoding, or None for the CPU. FEWLABEL_DEVICE is auto, cpu, or a name like cuda:1."""
    return _resolve(_setting())


def device_for(work: float) -> str | None:
    """Pick the device for other work. Only one that the user has named is taken, since no GPU has run this yet."""
    return device() if work >= WORTH_A_COPY and _setting() != "auto" else None


def _setting() -> str:
    return os.environ.get("FEWLABEL_DEVICE", "auto")


@cache
def _resolve(name: str) -> str | None:
    if name == "auto":
        return "cuda" if shutil.which("nvidia-smi") and not _fault("cuda") else None
    if name != "cpu" and (fault := _fault(name)):
        raise FewlabelError(f"Cannot use the device {name!r}: {fault}. Pass --device cpu.")
    return None if name == "cpu" else name


def _fault(name: str) -> str | None:
    """Try a small computation, since PyTorch calls a card available even if it has no kernels for it."""
    try:
        import torch

        ones = torch.ones(8, 8, device=name)
        return None if (ones @ ones).sum().item() == 8**3 else "it gave a wrong result"
    except Exception as error:  # A broken installation, an old driver and a full card have no common error type.
        return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def to_device(array: Array, name: str) -> Any:
    import torch

    if min(array.strides, default=0) < 0:  # PyTorch refuses a reversed view, such as X[::-1].
        array = array.copy()
    return torch.tensor(array, device=name, dtype=torch.float32 if array.dtype.kind == "f" else None)


def to_host(tensor: Any) -> Array:
    array: Array = tensor.cpu().numpy()
    return array


def has_room(name: str, size: int) -> bool:
    """Say whether this many bytes can stay on the device and still leave most of its memory to others."""
    import torch

    return name.startswith("cuda") and bool(4 * size < torch.cuda.mem_get_info(torch.zeros(1, device=name).device)[0])
