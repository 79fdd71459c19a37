"""Centring and scaling, so that no method's defaults depend on the units of the features."""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats

MIXED_UNITS_RATIO = 2.0


@dataclass(frozen=True)
class Scaling:
    """An affine map after which the items have mean 0 and a mean squared length of 1."""

    mean: Floats
    factor: Floats

    @classmethod
    def fit(cls, sample: Floats, may_standardise: bool = True) -> Scaling:
        mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = sample - mean
        spread = np.sqrt(np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(sample))
        varies = spread > 1e-7 * np.abs(mean)
        standardise = may_standardise and _has_mixed_units(sample, spread)
        factor = varies / np.where(varies, spread, 1) if standardise else varies.astype(float)
        factor /= np.linalg.norm(spread * factor) or 1
        return cls(mean, factor.astype(np.float32))

    def __call__(self, features: Floats) -> Floats:
        scaled: Floats = features - self.mean
        scaled *= self.factor
        return scaled


def _has_mixed_units(sample: Floats, spread: Floats) -> bool:
    """Whether a few wide columns would drown the rest.

    Embeddings and pixels share one unit, and standardising them would only amplify their quiet columns. Columns that
    are nearly constant, like an image's border, say nothing about units and are left out of the test.
    """
    low, high = np.quantile(sample[:: len(sample) // 500 + 1], [0.25, 0.75], axis=0)
    busy = spread[high > low]
    if len(busy) < 2:
        busy = spread[spread > 0]
    return len(busy) > 1 and bool(np.sqrt(np.mean(busy**2)) > MIXED_UNITS_RATIO * np.exp(np.log(busy).mean()))
