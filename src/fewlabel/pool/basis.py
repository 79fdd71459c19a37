"""An item by itself: its features brought to a workable width, centred, at unit length."""

from dataclasses import dataclass, replace

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, library, side_by_side, squared_distances, squared_lengths, unit
from fewlabel.pool.scaling import Scaling


@dataclass(frozen=True)
class Basis:
    scaling: Scaling
    centre: Floats
    projection: Floats | None = None  # It cuts very wide features to their main directions, to bound later costs.
    landmarks: Floats | None = None  # Narrow tables gain kernel features, since a plane seldom splits their classes.
    kernel_map: Floats | None = None
    kernel_centre: Floats | None = None

    @classmethod
    def fit(cls, scaling: Scaling, sample: Floats, is_joined: bool = False) -> Basis:
        basis, scaled = cls(scaling, np.zeros(1, np.float32)), scaling(sample)
        if sample.shape[1] > (recipe.JOINED_WIDTH if is_joined else recipe.WIDE):
            from sklearn.utils.extmath import randomized_svd

            count = min(recipe.JOINED_WIDTH if is_joined else recipe.WIDE // 2, len(scaled))
            directions = randomized_svd(scaled, count, n_iter=2 if is_joined else "auto", random_state=0)[2]
            basis, scaled = replace(basis, projection=directions.T), scaled @ directions.T
        elif sample.shape[1] < recipe.LANDMARKS_UNDER:
            landmarks = scaled[np.random.default_rng(0).permutation(len(scaled))[: recipe.LANDMARKS]]
            values, vectors = np.linalg.eigh(_kernel(landmarks, landmarks).astype(np.float64))
            nystrom = (vectors / np.sqrt(np.maximum(values, 1e-3))).astype(np.float32)
            similarities = _kernel(scaled, landmarks)
            centre = similarities.mean(axis=0)
            nystrom /= max(np.sqrt(squared_lengths((similarities - centre) @ nystrom).mean()), 1e-6)
            basis = replace(basis, landmarks=landmarks, kernel_map=nystrom, kernel_centre=centre)
        return replace(basis, centre=_on_sphere(scaled).mean(axis=0))

    def __call__(self, features: Floats) -> tuple[Floats, Floats]:
        """Return the item's direction, for finding neighbours, and its plain coordinates, for linear models."""
        rows = self.scaling(features)
        if self.projection is not None:
            rows = rows @ self.projection
        direction = unit(_on_sphere(rows) - self.centre)
        if self.landmarks is None or self.kernel_map is None or self.kernel_centre is None:
            return direction, direction
        curved = (_kernel(rows, self.landmarks) - self.kernel_centre) @ self.kernel_map
        return direction, unit(side_by_side(curved, recipe.LINEAR_SHARE * rows))


def _on_sphere(rows: Floats) -> Floats:
    """A constant coordinate keeps the distance from the mean, which unit length alone would lose."""
    return unit(side_by_side(rows, library(rows).full_like(rows[:, :1], recipe.SPHERE_HEIGHT)))


def _kernel(rows: Floats, landmarks: Floats) -> Floats:
    likeness: Floats = library(rows).exp(-recipe.LANDMARK_SHARPNESS * squared_distances(rows, landmarks).clip(max=30))
    return likeness
