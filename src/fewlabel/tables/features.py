"""Ready-made features, in an array or in a .npy file."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array
from fewlabel.compute import on_all_cores
from fewlabel.errors import FewlabelError
from fewlabel.tables.batches import Batches, frame_of
from fewlabel.tables.reading import Reading
from fewlabel.tables.source import Source

LARGEST_FEATURE = 1e18  # Squares must stay within float32.
CHECKED_ROWS = 4096
NO_ROW = -1  # The row of an item that a later version of its file no longer has.


def as_features(data: Any, width: int | None = None) -> Array:
    """Check that `data` is a matrix of finite numbers, without copying an array or a memory map."""
    if hasattr(data, "detach"):  # This is a PyTorch tensor.
        data = data.detach().cpu().float()
    if hasattr(data, "toarray"):
        raise FewlabelError("Features must be dense. Reduce a sparse matrix first, for example with TruncatedSVD.")
    try:
        features = np.asarray(data)
        if features.dtype.kind not in "fiub":
            features = features.astype(np.float32)
    except (ValueError, TypeError) as error:
        advice = "Pass raw columns as a data frame, and texts to Project."
        raise FewlabelError(f"Features must be numbers. {advice}") from error
    if features.ndim != 2 or features.shape[1] == 0:
        raise FewlabelError(f"Features must have the shape (items, features), not {features.shape}.")
    if width is not None and features.shape[1] != width:
        raise FewlabelError(f"Expected {width} features per item, but got {features.shape[1]}.")

    def check(start: int) -> None:
        chunk = features[start : start + CHECKED_ROWS]
        chunk = chunk.astype(np.float32) if chunk.dtype == np.float16 else chunk  # Comparing float16 is far slower.
        if not -LARGEST_FEATURE < float(chunk.min()) <= float(chunk.max()) < LARGEST_FEATURE:
            row, column = np.argwhere(~(np.abs(chunk.astype(float)) < LARGEST_FEATURE))[0]
            raise FewlabelError(
                f"The feature at row {start + row}, column {column} is {chunk[row, column]}. "
                f"Features must be finite and smaller than {LARGEST_FEATURE:g}."
            )

    on_all_cores(check, range(0, len(features), CHECKED_ROWS))
    return features


def open_features(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        problem = f"{path.name} is not a complete .npy array of numbers."
        raise FewlabelError(f"{problem} Save one with numpy.save.") from error


def fingerprint_of(path: Path) -> str:
    """Hash the shape and up to 20,000 evenly spread rows, since reading all of a huge file would take too long."""
    features = open_features(path)
    return hashlib.sha256(str(features.shape).encode() + features[:: len(features) // 20_000 + 1].tobytes()).hexdigest()


class FeatureFile(Source):
    is_table = False
    path: Path

    def fingerprint(self) -> str:
        return fingerprint_of(self.path)


def read_features(path: Path, reading: Reading) -> Source:
    return FeatureFile([], Batches([frame_of((), len(as_features(open_features(path))))], 0), path)
