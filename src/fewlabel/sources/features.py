"""A .npy file of ready-made features."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewlabel.arrays import Array
from fewlabel.errors import FewlabelError
from fewlabel.pool import as_features
from fewlabel.sources.base import Source

NO_ROW = -1  # The row of an item that a later version of its file no longer has.


def open_features(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise FewlabelError(
            f"{path.name} is not a complete .npy array of numbers. Save one with numpy.save."
        ) from error


def read_features(path: Path, expected: Sequence[str]) -> Source:
    return Source([], [[]] * len(as_features(open_features(path))), "features", path)
