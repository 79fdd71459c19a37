"""The cache of features: a float32 matrix that is filled in any order, with a checksum per row."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask, scramble
from fewlabel.compute import on_all_cores
from fewlabel.pool import Cache, Pool, chunks
from fewlabel.pool.blocks import Block
from fewlabel.pool.cache import digest


def new_mark() -> int:
    """Draw a number that tells new features from those of a history that a restored backup has dropped."""
    return int.from_bytes(os.urandom(4))


class FeatureCache:
    """A row whose checksum is wrong was never written, was cut short or is damaged, so it is encoded again."""

    def __init__(self, folder: Path, marks: Ints, width: int, salt: int, replaced: dict[int, int]) -> None:
        """Each item has its source's mark, and a number in `replaced` if its content has changed.

        Another mark, number or salt voids the row's earlier checksums.
        """
        self.folder, self._salt, self.replaced, item_count = folder, salt, replaced, len(marks)
        self._versions = marks.astype(np.uint32)
        self._versions[list(replaced)] += np.array(list(replaced.values()), np.uint32)
        self._matrix = self._map("features.f32", np.float32, (item_count, width))
        self._checksums = self._map("checksums.u32", np.uint32, (item_count, 1))[:, 0]
        self.done = np.zeros(item_count, bool)
        self.readable = np.zeros(item_count, bool)
        self.refresh()

    def refresh(self) -> None:
        """Take in the rows that other processes have written."""

        def check(positions: Ints) -> None:
            has_no_gaps = positions[-1] - positions[0] < len(positions)  # A slice saves a copy.
            rows = self._matrix[positions[0] : positions[-1] + 1] if has_no_gaps else self._matrix[positions]
            self._mark(positions, rows, self._checksum(positions, rows) == self._checksums[positions])

        if (written := np.flatnonzero(~self.done & (self._checksums != 0))).size:
            on_all_cores(check, chunks(written))

    def store(self, positions: Ints, features: Floats) -> None:
        """Rows of NaN stand for items with nothing to read. The `positions` must be in ascending order."""
        rows = np.ascontiguousarray(features, np.float32)
        self._write("features.f32", positions, rows)
        self._write("checksums.u32", positions, self._checksum(positions, rows))
        self._mark(positions, rows, np.ones(len(positions), bool))

    def pool(self, blocks: Sequence[Block]) -> Pool:
        """Make a pool of the items that are readable so far. What is computed from a complete pool is kept on disk."""
        cache = Cache(self.folder, digest(self._checksums)) if self.done.all() else Cache()
        return Pool(self._matrix, cache, self.readable.copy(), blocks)

    def _mark(self, positions: Ints, rows: Floats, intact: Mask) -> None:
        self.readable[positions] = intact & ~np.isnan(rows[:, 0])
        self.done[positions] = intact

    def _checksum(self, positions: Ints, rows: Floats) -> Array:
        sums = rows.view(np.uint32).sum(axis=1, dtype=np.uint32) + self._versions[positions]
        return np.asarray(np.maximum(sums + scramble(positions + self._salt).astype(np.uint32), np.uint32(1)))

    def _map(self, name: str, dtype: type, shape: tuple[int, int]) -> Array:
        path, size = self.folder / name, 4 * shape[0] * shape[1]
        if not path.exists() or path.stat().st_size < size:
            self.folder.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.truncate(size)
        return np.asarray(np.memmap(path, dtype, "r", shape=shape))

    def _write(self, name: str, positions: Ints, rows: Array) -> None:
        # Plain writes report a full disk as an error. Writes through the map would kill the process.
        breaks = np.flatnonzero(np.diff(positions) != 1) + 1
        with (self.folder / name).open("r+b") as file:
            for first, run in zip(positions[np.r_[0, breaks]], np.split(rows, breaks), strict=True):
                file.seek(int(first) * rows[0].nbytes)
                file.write(run.data)
