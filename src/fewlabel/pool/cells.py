"""A shortcut to the nearest anchors, for pools that are larger than their working set."""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, Ints, library, one_hot, unit
from fewlabel.compute import on_all_cores
from fewlabel.pool.neighbours import nearest

ROUGH_CELLS = 128
LLOYD_STEPS, ANCHORS_PER_CELL = 3, 32


@dataclass(frozen=True)
class Cells:
    """The anchors are clustered. A query searches only the shortlist of its nearest cluster."""

    centres: Floats
    shortlists: Ints

    @classmethod
    def fit(cls, anchors: Floats, centres: Floats, length: int, neighbours: Ints | None = None) -> Cells:
        """A shortlist has its cluster's members, then their `neighbours`, and then what is closest to its centre."""
        merit = centres @ anchors.T
        cell = merit.argmax(axis=0)
        if neighbours is not None:
            pairs = len(anchors) * cell[:, None] + neighbours
            merit += np.bincount(pairs.ravel(), minlength=merit.size).reshape(merit.shape)
        merit[cell, np.arange(len(anchors))] = np.inf
        length = min(max(length, int(np.bincount(cell).max())), len(anchors))
        return cls(centres, np.sort(np.argpartition(merit, -length)[:, -length:]).astype(np.int32))

    @classmethod
    def rough(cls, anchors: Floats, share: float, least: int = 1) -> Cells:
        """Make shortlists with this share of the anchors, when nothing is known of their neighbours."""
        return cls.fit(anchors, centres_of(anchors, ROUGH_CELLS), max(int(share * len(anchors)), least))

    def nearest(self, queries: Floats, anchors: Floats, count: int) -> tuple[Ints, Floats]:
        cell, xp, shape = _cell_of(queries, self.centres), library(queries), (len(queries), count)
        ids = xp.empty(shape, dtype=self.shortlists.dtype, device=queries.device)
        values = xp.empty(shape, dtype=queries.dtype, device=queries.device)

        def search(number: int) -> None:
            rows, shortlist = xp.where(cell == number)[0], self.shortlists[number]
            found, values[rows] = nearest(queries[rows], anchors[shortlist], count)
            ids[rows] = shortlist[found]

        on_all_cores(search, xp.unique(cell).tolist())
        return ids, values


def roughly_nearest(queries: Floats, items: Floats, count: int, share: float) -> tuple[Ints, Floats]:
    """Do what `nearest` does for items of unit length, but search only a `share` of them for each query."""
    return Cells.rough(items, share, count).nearest(queries, items, min(count, len(items)))


def centres_of(rows: Floats, count: int) -> Floats:
    """Run a few steps of k-means on the sphere. scikit-learn's is no faster here, and importing it takes a second."""
    some = rows[np.random.default_rng(0).permutation(len(rows))[: ANCHORS_PER_CELL * count]]
    centres = some[:count]
    for _ in range(LLOYD_STEPS):
        centres = unit(one_hot(_cell_of(some, centres), len(centres)).T @ some)
    return centres


def _cell_of(rows: Floats, centres: Floats) -> Ints:
    cell: Ints = (rows @ centres.T).argmax(axis=1)
    return cell
