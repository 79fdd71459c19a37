"""The plain view of an item: its features brought to a workable width, centred, at unit length."""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, squared_distances, unit
from fewlabel.pool.scaling import Scaling

NARROW = 64
WIDE = 1024
LANDMARKS = 384
SHARPNESS = 1.5


@dataclass(frozen=True)
class Basis:
    """Narrow tables are widened by a Gaussian kernel, because their classes are seldom linearly separable.

    Very wide features are cut to their main directions, which bounds the cost of every later step.
    """

    scaling: Scaling
    landmarks: Floats | None = None
    projection: Floats | None = None
    centre: Floats | None = None

    @classmethod
    def fit(cls, scaling: Scaling, sample: Floats) -> "Basis":
        if NARROW <= sample.shape[1] <= WIDE:
            return cls(scaling)
        scaled = scaling(sample)
        if sample.shape[1] > WIDE:
            from sklearn.utils.extmath import randomized_svd

            return cls(scaling, projection=randomized_svd(scaled, min(WIDE // 2, len(scaled)), random_state=0)[2].T)
        landmarks = scaled[np.random.default_rng(0).permutation(len(scaled))[:LANDMARKS]]
        values, vectors = np.linalg.eigh(_kernel(landmarks, landmarks).astype(np.float64))
        projection = (vectors / np.sqrt(np.maximum(values, 1e-3))).astype(np.float32)  # the Nyström map
        return cls(scaling, landmarks, projection, _kernel(scaled, landmarks).mean(axis=0) @ projection)

    def __call__(self, features: Floats) -> Floats:
        rows = self.scaling(features)
        if self.landmarks is not None:
            rows = _kernel(rows, self.landmarks)
        if self.projection is not None:
            rows = rows @ self.projection
        return unit(rows if self.centre is None else rows - self.centre)


def _kernel(rows: Floats, landmarks: Floats) -> Floats:
    return np.asarray(np.exp(-SHARPNESS * np.minimum(squared_distances(rows, landmarks), 30)))
