"""The head of Simple CNAPS, and of Transductive CNAPS (Bateni and others, 2020 and 2022).

logitₖ(z) = −(z − μₖ)ᵀ Qₖ⁻¹ (z − μₖ), with Qₖ = λₖ Σₖ + (1 − λₖ) Σ + I and λₖ = nₖ / (nₖ + 1). Because I has weight 1,
the scale of the features matters, and they are used as they are.
"""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, one_hot, softmax, squared_lengths
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.pool import Pool

QUERIES = 1000
FEWEST_REFITS, MOST_REFITS = 2, 4


@dataclass(frozen=True)
class Mahalanobis(Model):
    means: Floats
    whiteners: Floats  # One matrix per class, with Qₖ⁻¹ = Wₖ Wₖᵀ.

    def predict(self, features: Floats) -> Floats:
        pairs = zip(self.means, self.whiteners, strict=True)
        return softmax(-np.column_stack([squared_lengths((features - mean) @ whitener) for mean, whitener in pairs]))


@dataclass
class MahalanobisHead(Head):
    """If `transductive`, unlabelled items join the classes in proportion to their probabilities."""

    transductive: bool = False

    def fit(self, pool: Pool, examples: Examples) -> Mahalanobis:
        labels = one_hot(examples.targets, examples.class_count)
        model = _estimate(examples.features, labels, lost_degrees=0 if self.transductive else 1)
        if not self.transductive:
            return model
        queries = pool.rows(np.setdiff1d(pool.sample(QUERIES), examples.ids))
        if not len(queries):
            return model
        shares = model.predict(queries)
        for refit in range(1, MOST_REFITS + 1):
            model = _estimate(np.vstack([examples.features, queries]), np.vstack([labels, shares]), lost_degrees=0)
            before, shares = shares, model.predict(queries)
            if refit >= FEWEST_REFITS and np.array_equal(before.argmax(axis=1), shares.argmax(axis=1)):
                break
        return model


def _estimate(points: Floats, shares: Floats, lost_degrees: int) -> Mahalanobis:
    overall, counts = np.atleast_2d(np.cov(points, rowvar=False)), shares.sum(axis=0)
    means = shares.T @ points / counts[:, None]
    whiteners = np.empty((len(means), *overall.shape), np.float32)
    for k, (share, mean, count) in enumerate(zip(shares.T, means, counts, strict=True)):
        members = share > 1e-9
        centred = (points[members] - mean).astype(float)
        own = (centred.T * share[members]) @ centred / max(count - lost_degrees, 1)
        blend = (count * own + overall) / (count + 1) + np.eye(len(overall))
        whiteners[k] = np.linalg.inv(np.linalg.cholesky(blend)).T
    return Mahalanobis(means, whiteners)
