"""Models that read an item's place in the pool's geometry."""

from abc import abstractmethod

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.heads.base import Model, Score
from fewlabel.pool import Pool, chunks
from fewlabel.pool.geometry import Coordinates, geometry_of
from fewlabel.pool.locator import locate_items


class Located(Model):
    @abstractmethod
    def predict_at(self, features: Floats, coordinates: Coordinates) -> Floats: ...

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        """Items in the working set are quicker to score, since their coordinates are already known."""
        inside = geometry_of(pool).slots(pool, ids) >= 0
        if not inside.any():
            return self.score_features(pool, ids, score)

        def scores(chunk: Ints) -> Array:
            features = pool.rows(chunk)
            return score(self.predict_at(features, locate_items(pool, chunk, features)))

        known = np.concatenate(list(map(scores, chunks(ids[inside]))))
        result = np.empty((len(ids), *known.shape[1:]), known.dtype)
        result[inside] = known
        if not inside.all():
            result[~inside] = self.score_features(pool, ids[~inside], score)
        return result
