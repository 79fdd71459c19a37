"""A shortcut to the nearest anchors, for pools far larger than their working set."""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, Ints, largest, library, one_hot, unit
from fewlabel.pool.neighbours import nearest

CELLS = 128
SHORTLIST_SHARE = 0.1
LLOYD_STEPS = 4


@dataclass(frozen=True)
class Cells:
    """The anchors are clustered. A query searches only the anchors that its cluster's members have as neighbours."""

    centres: Floats
    shortlists: Ints

    @classmethod
    def fit(cls, anchors: Floats, neighbours: Ints) -> Cells:
        # scikit-learn's k-means is no faster here, and importing it takes a second.
        centres = anchors[np.random.default_rng(0).permutation(len(anchors))[:CELLS]]
        for _ in range(LLOYD_STEPS):
            centres = unit(one_hot(_cell_of(anchors, centres), len(centres)).T @ anchors)
        cell, length = _cell_of(anchors, centres), max(int(SHORTLIST_SHARE * len(anchors)), neighbours.shape[1])
        merit = [
            np.bincount(neighbours[cell == c].ravel(), minlength=len(anchors)) + anchors @ centre
            for c, centre in enumerate(centres)
        ]
        return cls(centres, np.array([np.sort(largest(scores, length)) for scores in merit], np.int32))

    def nearest(self, queries: Floats, anchors: Floats, count: int) -> tuple[Ints, Floats]:
        cell, xp, shape = _cell_of(queries, self.centres), library(queries), (len(queries), count)
        ids = xp.empty(shape, dtype=self.shortlists.dtype, device=queries.device)
        values = xp.empty(shape, dtype=queries.dtype, device=queries.device)
        for c in xp.unique(cell).tolist():
            rows, shortlist = xp.where(cell == c)[0], self.shortlists[c]
            found, values[rows] = nearest(queries[rows], anchors[shortlist], count)
            ids[rows] = shortlist[found]
        return ids, values


def _cell_of(rows: Floats, centres: Floats) -> Ints:
    cell: Ints = (rows @ centres.T).argmax(axis=1)
    return cell
