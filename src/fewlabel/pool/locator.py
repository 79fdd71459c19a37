"""The coordinates of items, looked up in the working set where possible and computed otherwise."""

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.pool.geometry import Coordinates, geometry_of
from fewlabel.pool.pool import Pool, chunks, row_hashes


class Locator:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._geometry = geometry_of(pool)
        self._remembered: dict[int, tuple[Floats, Floats]] = {}

    def of_items(self, ids: Ints) -> Coordinates:
        coordinates, outside = self._look_up(ids)
        if len(outside):
            embedded = self._geometry.embedding(self.pool.rows(ids[outside]))
            coordinates.plain[outside], coordinates.joint[outside] = embedded
        return coordinates

    def of_examples(self, ids: Ints, features: Floats) -> Coordinates:
        """Examples come back every round, and may not be in the pool at all, so each is embedded only once."""
        coordinates, outside = self._look_up(ids)
        keys = row_hashes(features[outside])
        unseen = np.flatnonzero([key not in self._remembered for key in keys.tolist()])
        if len(unseen):
            for chunk in chunks(unseen):
                embedded = zip(*self._geometry.embedding(features[outside[chunk]]), strict=True)
                self._remembered.update(zip(keys[chunk].tolist(), embedded, strict=True))
        for row, key in zip(outside, keys.tolist(), strict=True):
            coordinates.plain[row], coordinates.joint[row] = self._remembered[key]
        return coordinates

    def _look_up(self, ids: Ints) -> tuple[Coordinates, Ints]:
        slots = self._geometry.slots(self.pool, ids)
        return Coordinates(self._geometry.plain[slots], self._geometry.joint[slots]), np.flatnonzero(slots < 0)
