"""A matrix of features that may be too large for memory, read in chunks."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask, scramble
from fewlabel.errors import FewlabelError
from fewlabel.pool.cache import Cache
from fewlabel.pool.devices import cluster_address, spread
from fewlabel.pool.scaling import Scaling

CHUNK_ROWS = 4096
SHARD_ROWS = 16 * CHUNK_ROWS
SCALING_SAMPLE = 20_000
LARGEST_FEATURE = 1e18  # squares must stay within float32


def as_features(data: Any, width: int | None = None) -> Array:
    """Check that `data` is a matrix of finite numbers, without copying an array or a memory map."""
    if hasattr(data, "detach"):  # a PyTorch tensor
        data = data.detach().cpu().float()
    if hasattr(data, "toarray"):
        raise FewlabelError("Features must be dense. Reduce a sparse matrix first, for example with TruncatedSVD.")
    try:
        features = np.asarray(data)
        if features.dtype.kind not in "fiub":
            features = features.astype(np.float32)
    except (ValueError, TypeError) as error:
        raise FewlabelError(
            "Features must be numbers. Pass raw columns as a data frame, and texts to Project."
        ) from error
    if features.ndim != 2 or features.shape[1] == 0:
        raise FewlabelError(f"Features must have the shape (items, features), not {features.shape}.")
    if width is not None and features.shape[1] != width:
        raise FewlabelError(f"Expected {width} features an item, but got {features.shape[1]}.")
    for start in range(0, len(features), CHUNK_ROWS):
        chunk = features[start : start + CHUNK_ROWS]
        if not -LARGEST_FEATURE < float(chunk.min()) <= float(chunk.max()) < LARGEST_FEATURE:
            row, column = np.argwhere(~(np.abs(chunk.astype(float)) < LARGEST_FEATURE))[0]
            raise FewlabelError(
                f"The feature at row {start + row}, column {column} is {chunk[row, column]}. "
                f"Features must be finite and smaller than {LARGEST_FEATURE:g}."
            )
    return features


def row_hashes(features: Array) -> Array:
    """A 64-bit hash of each row's float32 values."""
    bits = (features.astype(np.float32) + np.float32(0)).view(np.uint32)  # adding 0 turns −0 into 0
    bits ^= bits >> np.uint32(15)  # round numbers differ in their top bits only
    return np.asarray(np.einsum("ij,j->i", bits, scramble(np.arange(features.shape[1])) | np.uint64(1)))


def in_chunks(function: Callable[[Floats], Array], features: Array) -> Array:
    """Apply a row-wise function to a matrix, a chunk at a time."""
    starts = range(0, max(len(features), 1), CHUNK_ROWS)
    return np.concatenate([function(np.asarray(features[i : i + CHUNK_ROWS], np.float32)) for i in starts])


class Pool:
    """The items that a learner may ask about. `present` marks the rows that count, if not all do."""

    def __init__(self, features: Array, cache: Cache | None = None, present: Mask | None = None) -> None:
        self.features = features
        self.cache = cache or Cache()
        self.present = np.ones(len(features), bool) if present is None else present
        if not self.present.any():
            raise FewlabelError("There are no items to learn from.")

    def __len__(self) -> int:
        return len(self.features)

    @property
    def width(self) -> int:
        return int(self.features.shape[1])

    def rows(self, ids: Ints) -> Floats:
        return np.asarray(self.features[ids], np.float32)

    def map(self, function: Callable[[Floats], Array], ids: Ints | None = None) -> Array:
        """Apply a row-wise function to the given rows, or to all."""
        if cluster_address() and isinstance(file := _file_behind(self.features), np.memmap):
            wanted = np.arange(len(self)) if ids is None else ids
            if len(wanted) > SHARD_ROWS:
                layout = str(Path(file.filename or "").resolve()), file.dtype, file.offset, file.shape
                return np.concatenate(list(spread(partial(_map_shard, function, layout), chunks(wanted, SHARD_ROWS))))
        if ids is None:
            return in_chunks(function, self.features)
        if len(ids) > 0.7 * len(self) and self.present.all():  # reading in place beats gathering
            return self.map(function)[ids]
        return np.concatenate([function(self.rows(chunk)) for chunk in chunks(ids)])

    def sample(self, size: int) -> Ints:
        """Up to `size` distinct items, always the same ones, in order of position."""
        ids = np.flatnonzero(self.distinct)
        if len(ids) <= size:
            return ids
        return np.sort(ids[np.argpartition(scramble(ids), size)[:size]])

    @cached_property
    def scaling(self) -> Scaling:
        return Scaling(**self.cache.get("scaling", lambda: vars(Scaling.fit(self.rows(self.sample(SCALING_SAMPLE))))))

    @cached_property
    def original(self) -> Ints:
        """For each item, the position of its first copy: its own, if it is the first."""

        def find() -> dict[str, Array]:
            ids = np.flatnonzero(self.present).astype(np.int32)
            _, first, group = np.unique(self.map(row_hashes, ids), return_index=True, return_inverse=True)
            original = np.arange(len(self), dtype=np.int32)
            original[ids] = ids[first][group]
            return {"original": original}

        return self.cache.get("copies", find)["original"]

    @cached_property
    def distinct(self) -> Mask:
        """True for one item of each set of copies."""
        return np.asarray(self.present & (self.original == np.arange(len(self), dtype=np.int32)))


def chunks(ids: Ints, size: int = CHUNK_ROWS) -> Iterator[Ints]:
    for start in range(0, max(len(ids), 1), size):
        yield ids[start : start + size]


def _file_behind(features: Array) -> object:
    """The memory map of which `features` is the whole, if there is one."""
    base = features.base
    is_whole = isinstance(base, np.memmap) and isinstance(base.base, mmap) and base.flags.c_contiguous
    return base if is_whole and base.__array_interface__ == features.__array_interface__ else None  # type: ignore[union-attr]


def _map_shard(function: Callable[[Floats], Array], layout: tuple[str, Any, int, Any], ids: Ints) -> Array:
    """Workers open the file on shared storage, so only positions and results cross the network."""
    path, dtype, offset, shape = layout
    return Pool(np.memmap(path, dtype, "r", offset, shape)).map(function, ids)
