"""Models that read an item's place in the pool's geometry."""

from abc import abstractmethod

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.heads.base import Model, Score
from fewlabel.pool import Pool, chunks
from fewlabel.pool.geometry import Coordinates, geometry_of
from fewlabel.pool.locator import Locator


class Located(Model):
    @abstractmethod
    def predict_at(self, features: Floats, coordinates: Coordinates) -> Floats: ...

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        """Items in the working set are quicker to score, since their coordinates are already known."""
        locator, inside = Locator(pool), geometry_of(pool).slots(pool, ids) >= 0
        if not inside.any():
            return self.score_features(pool, ids, score)
        predictions = (self.predict_at(pool.rows(chunk), locator.of_items(chunk)) for chunk in chunks(ids[inside]))
        known = np.concatenate(list(map(score, predictions)))
        result = np.empty((len(ids), *known.shape[1:]), known.dtype)
        result[inside] = known
        if not inside.all():
            result[~inside] = self.score_features(pool, ids[~inside], score)
        return result


def locator_for(pool: Pool, last: Locator | None) -> Locator:
    """A head keeps its locator, which remembers the examples from outside the working set."""
    return last if last and last.pool is pool else Locator(pool)
