"""Gaussian process regression: a Matérn 3/2 kernel plus a linear one, tuned by marginal likelihood."""

from dataclasses import dataclass

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, squared_distances, squared_lengths
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.heads.lbfgs import minimise
from fewlabel.pool import Pool, Scaling

TUNING_LABELS = 500
MOST_CENTRES = 3000
# These are log-normal priors, as (median, deviation), on the curved part's variance, the linear part's variance, the
# noise and the overall inverse length. Each column of a narrow table may also depart from that length.
PRIORS = np.array([(1.0, 1.5), (0.3, 1.5), (0.1, 1.5), (0.6, 1.0)])
COLUMN_DEVIATION = 0.8
LEAST_NOISE = 1e-6


@dataclass(frozen=True)
class Kernel:
    curved: float
    linear: float
    inverse_lengths: Floats

    def __call__(self, left: Floats, right: Floats) -> Floats:
        reach = np.sqrt(3 * squared_distances(left * self.inverse_lengths, right * self.inverse_lengths))
        return np.asarray(self.curved * (1 + reach) * np.exp(-reach) + self.linear * (left @ right.T + 1))

    def diagonal(self, rows: Floats) -> Floats:
        return self.curved + self.linear * (squared_lengths(rows) + 1)


@dataclass(frozen=True)
class GaussianProcess(Model):
    scaling: Scaling
    kernel: Kernel
    centres: Floats
    weights: Floats
    root: Floats  # The posterior covariance is the prior covariance minus (K root)(K root)ᵀ.
    noise_variance: float
    offset: float

    def predict(self, features: Floats) -> Floats:
        mean = self.kernel(self._scaled(features), self.centres) @ self.weights + self.offset
        return np.column_stack([mean, np.sqrt(self.variance(features) + self.noise_variance)])

    def variance(self, features: Floats) -> Floats:
        rows = self._scaled(features)
        return np.maximum(self.kernel.diagonal(rows) - squared_lengths(self._explained(rows)), 0)

    def covariance(self, features: Floats, others: Floats) -> Floats:
        left, right = self._scaled(features), self._scaled(others)
        left_explained = self._explained(left)
        right_explained = left_explained if others is features else self._explained(right)
        return np.asarray(self.kernel(left, right) - left_explained @ right_explained.T)

    def noise(self, features: Floats) -> Floats:
        return np.full(len(features), self.noise_variance)

    def _scaled(self, features: Floats) -> Floats:
        return self.scaling(features).astype(float)

    def _explained(self, rows: Floats) -> Floats:
        return np.asarray(self.kernel(rows, self.centres) @ self.root)


class GaussianProcessHead(Head):
    task = "regression"
    offers = ("variance",)

    def __init__(self) -> None:
        self._last: Floats | None = None

    def fit(self, pool: Pool, examples: Examples) -> GaussianProcess:
        rows = pool.scaling(examples.features).astype(float)
        offset, scale = examples.targets.mean(), examples.targets.std()
        order = np.random.default_rng(0).permutation(len(rows))
        some = order[:TUNING_LABELS]
        self._last = _tune(rows[some], (examples.targets[some] - offset) / scale, self._last)
        kernel, noise = _settings(self._last, rows.shape[1], scale**2)
        centres, targets = rows[order[:MOST_CENTRES]], examples.targets[order] - offset
        gram = kernel(centres, centres)
        root = np.linalg.inv(np.linalg.cholesky(gram + noise * np.eye(len(gram)))).T
        if len(rows) == len(centres):
            weights = root @ (root.T @ targets)
        else:  # Past the limit, every label still counts, through its likeness to the centres.
            across = kernel(rows[order], centres)
            weights = np.linalg.lstsq(across.T @ across + noise * gram, across.T @ targets, rcond=1e-14)[0]
        return GaussianProcess(pool.scaling, kernel, centres, weights, root, noise, float(offset))


def _settings(logs: Floats, width: int, scale: float = 1.0) -> tuple[Kernel, float]:
    curved, linear, noise = np.exp(np.clip(logs[:3], -15, 8)).tolist()
    inverse_lengths = np.exp(np.clip(logs[3] + (logs[4:] if len(logs) > 4 else np.zeros(width)), -10, 6))
    return Kernel(scale * curved, scale * linear, inverse_lengths), scale * (noise + LEAST_NOISE)


def _tune(rows: Floats, targets: Floats, start: Floats | None) -> Floats:
    """Find the most probable logarithms of the settings."""
    columns = rows.shape[1] if rows.shape[1] < recipe.NARROW else 0
    centre = np.r_[np.log(PRIORS[:, 0]), np.zeros(columns)]
    deviation = np.r_[PRIORS[:, 1], [COLUMN_DEVIATION] * columns]
    dots = rows @ rows.T + 1

    def objective(logs: Floats) -> tuple[float, Floats]:
        kernel, noise = _settings(logs, rows.shape[1])
        stretched = rows * kernel.inverse_lengths
        reach = np.sqrt(3 * squared_distances(stretched, stretched))
        decay = kernel.curved * np.exp(-reach)
        curved = decay * (1 + reach)
        gram = curved + kernel.linear * dots + noise * np.eye(len(rows))
        inverse = np.linalg.inv(gram)
        solved = inverse @ targets
        pull = (inverse - np.outer(solved, solved)) / 2  # This is the gradient with respect to the Gram matrix.
        bend = -3 * pull * decay
        by_column = 2 * (bend.sum(axis=1) @ stretched**2 - np.einsum("ij,ij->j", stretched, bend @ stretched))
        overall = [np.vdot(pull, curved), kernel.linear * np.vdot(pull, dots), noise * np.trace(pull), by_column.sum()]
        surprise = (logs - centre) / deviation
        value = (targets @ solved + np.linalg.slogdet(gram)[1] + surprise @ surprise) / 2
        # The constant keeps the value positive, which the relative tolerance needs.
        return float(value) + 10 * len(rows), np.r_[overall, by_column[:columns]] + surprise / deviation

    return minimise(objective, centre if start is None or len(start) != len(centre) else start, 0.01 / len(rows))
