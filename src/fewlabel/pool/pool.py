"""A matrix of features that may be too large for memory, read in chunks."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from mmap import mmap
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask, library, scramble
from fewlabel.compute import cluster_address, on_all_cores, spread
from fewlabel.compute.devices import has_room, to_device
from fewlabel.errors import FewlabelError
from fewlabel.pool.blocks import Block, joined_scaling
from fewlabel.pool.cache import Cache
from fewlabel.pool.scaling import Scaling

CHUNK_ROWS = 4096
SHARD_ROWS = 65_536
DEVICE_CELLS = 2**25  # The size of a chunk on a device. Each item counts as at least 1,024 cells.
SCALING_SAMPLE = 20_000
FileLayout = tuple[str, Any, int, Any]  # The path, type, offset and shape.


def row_hashes(features: Array) -> Array:
    """A 64-bit hash of each row's float32 values."""
    bits = (features.astype(np.float32) + np.float32(0)).view(np.uint32)  # Adding 0 turns −0 into 0.
    bits ^= bits >> np.uint32(15)  # Round numbers differ in their top bits only.
    return np.asarray(np.einsum("ij,j->i", bits, scramble(np.arange(features.shape[1])) | np.uint64(1)))


class Pool:
    """The items that a learner may ask about. `present` marks the rows that count, if not all do."""

    def __init__(
        self, features: Array, cache: Cache | None = None, present: Mask | None = None, blocks: Sequence[Block] = ()
    ) -> None:
        self.features = features
        self.blocks = blocks  # There are none if all features come from one view.
        self.cache = cache or Cache()
        self.present = np.ones(len(features), bool) if present is None else present
        self._samples: dict[int, Ints] = {}
        self._on_device: dict[str, Any] = {}
        if not self.present.any():
            raise FewlabelError("There are no items to learn from.")

    def __len__(self) -> int:
        return len(self.features)

    @property
    def width(self) -> int:
        return int(self.features.shape[1])

    def has(self, item: int) -> bool:
        return item < len(self) and bool(self.present[item])

    def rows(self, ids: Ints) -> Floats:
        return np.asarray(self.features[ids], np.float32)

    def map(
        self, function: Callable[[Floats], Array], ids: Ints | None = None, *, threads: bool = False, size: int = 0
    ) -> Array:
        """Apply a row-wise function to the given rows, or to all, `size` rows at a time.

        With `threads`, the function is called from several threads at once.
        """
        wanted = np.arange(len(self)) if ids is None else ids
        if len(wanted) > SHARD_ROWS and cluster_address() and (layout := _file_behind(self.features)):
            shards = chunks(wanted, SHARD_ROWS)
            return np.concatenate(list(spread(partial(_map_shard, function, layout, size), shards)))

        def apply(chunk: Ints) -> Array:
            if span := self._span(chunk):
                results = function(np.asarray(self.features[span], np.float32))
                return np.asarray(results[chunk - span.start])
            return function(self.rows(chunk))

        parts = chunks(wanted, size or CHUNK_ROWS)
        return np.concatenate(on_all_cores(apply, parts) if threads else list(map(apply, parts)))

    def map_on(self, device: str, function: Callable[[Any], Array], ids: Ints) -> Array:
        """Do what `map` does, but give the function tensors. A pool that fits stays on the device for the next pass."""
        size = max(DEVICE_CELLS // max(self.width, 1024), 1)
        if device not in self._on_device and 2 * len(ids) > len(self) and has_room(device, 4 * self.features.size):
            starts = range(0, len(self), size)
            parts = [to_device(np.asarray(self.features[i : i + size], np.float32), device) for i in starts]
            self._on_device[device] = library(parts[0]).cat(parts)
        if (copy := self._on_device.get(device)) is None:
            return self.map(lambda rows: function(to_device(rows, device)), ids, size=size)
        return np.concatenate([function(copy[to_device(chunk, device)]) for chunk in chunks(ids, size)])

    def _span(self, ids: Ints) -> slice | None:
        """Return the slice that holds these rows if they nearly fill it, since reading in place beats gathering."""
        if not len(ids):
            return None
        span = slice(int(ids.min()), int(ids.max()) + 1)
        return span if span.stop - span.start < 1.1 * len(ids) and self.present[span].all() else None

    def sample(self, size: int) -> Ints:
        """Choose up to `size` distinct items, always the same ones, in order of position."""
        if size not in self._samples:
            ids = np.flatnonzero(self.distinct)
            self._samples[size] = ids if len(ids) <= size else np.sort(ids[np.argpartition(scramble(ids), size)[:size]])
        return self._samples[size]

    @cached_property
    def scaling(self) -> Scaling:
        fit = partial(joined_scaling, self.blocks) if self.blocks else Scaling.fit
        arrays = self.cache.get("scaling", lambda: vars(fit(self.rows(self.sample(SCALING_SAMPLE)))))
        return Scaling(**arrays)

    @cached_property
    def original(self) -> Ints:
        """For each item, the position of its first copy, which may be the item itself."""

        def find() -> dict[str, Array]:
            ids = np.flatnonzero(self.present).astype(np.int32)
            _, first, group = np.unique(self.map(row_hashes, ids, threads=True), return_index=True, return_inverse=True)
            original = np.arange(len(self), dtype=np.int32)
            original[ids] = ids[first][group]
            return {"original": original}

        return self.cache.get("copies", find)["original"]

    @cached_property
    def distinct(self) -> Mask:
        """A mask that marks one item of each set of copies."""
        return np.asarray(self.present & (self.original == np.arange(len(self), dtype=np.int32)))


def chunks(ids: Ints, size: int = CHUNK_ROWS) -> list[Ints]:
    """Split ids into chunks. There is always at least one, so that a result has its shape even with no ids."""
    return [ids[start : start + size] for start in range(0, max(len(ids), 1), size)]


def _file_behind(features: Array) -> FileLayout | None:
    """The mapped file of which `features` is the whole, if there is one."""
    file = features.base
    if not (isinstance(file, np.memmap) and isinstance(file.base, mmap) and file.flags.c_contiguous):
        return None
    is_whole = file.__array_interface__ == features.__array_interface__
    return (str(Path(file.filename or "").resolve()), file.dtype, file.offset, file.shape) if is_whole else None


def _map_shard(function: Callable[[Floats], Array], layout: FileLayout, size: int, ids: Ints) -> Array:
    """Workers open the file on shared storage, so only positions and results cross the network."""
    path, dtype, offset, shape = layout
    first = int(ids.min())
    rows = np.memmap(path, dtype, "r", offset, shape)[first : ids.max() + 1]
    present = np.isin(np.arange(len(rows)), ids - first, kind="table")
    return Pool(rows, present=present).map(function, ids - first, size=size)
