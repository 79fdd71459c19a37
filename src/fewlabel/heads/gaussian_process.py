"""Gaussian process regression: a Matérn 3/2 kernel plus a linear one, tuned by marginal likelihood."""

from dataclasses import dataclass, replace

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array, Floats, Ints, in_blocks, squared_distances, squared_lengths
from fewlabel.heads.base import Examples, Head, Model, Score
from fewlabel.heads.lbfgs import minimise
from fewlabel.pool import Pool, Scaling, chunks

TUNING_LABELS = 500
MOST_CENTRES = 3000
LABELS_AT_ONCE, ROOT_COLUMNS = 1000, 128
# These are log-normal priors, as (median, deviation), on the curved part's variance, the linear part's variance, the
# noise and the overall inverse length. Each column of a narrow table may also depart from that length.
PRIORS = np.array([(1.0, 1.5), (0.3, 1.5), (0.1, 1.5), (0.6, 1.0)])
COLUMN_DEVIATION = 0.8
LEAST_NOISE = 1e-6
JITTER = 1e-15  # Equal centres would make the equations singular.


@dataclass(frozen=True)
class Kernel:
    curved: float
    linear: float
    inverse_lengths: Floats

    def __call__(self, left: Floats, right: Floats) -> Floats:
        """It works in place, since memory is slower than the arithmetic."""
        stretch = 3**0.5 * self.inverse_lengths
        reach = squared_distances(left * stretch, right * stretch)
        np.sqrt(reach, out=reach)
        values = np.exp(-reach)
        reach += 1
        values *= reach
        values *= self.curved
        values += np.matmul(self.linear * left, right.T, out=reach)
        values += self.linear
        return np.asarray(values)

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
        mean, variance = in_blocks(self._moments, features)
        return np.column_stack([mean, np.sqrt(variance + self.noise_variance)])

    def for_whole(self, pool: Pool, needs_doubt: bool = True) -> Model:
        return self if needs_doubt else replace(self, root=self.root[:, :0])

    def score_features(self, pool: Pool, ids: Ints, score: Score) -> Array:
        return pool.map(lambda rows: score(self.predict(rows)), ids, threads=True)

    def variance(self, features: Floats) -> Floats:
        return in_blocks(self._moments, features)[1]

    def covariance(self, features: Floats, others: Floats) -> Floats:
        left, right = self._scaled(features), self._scaled(others)
        left_explained = self._explained(left)
        right_explained = left_explained if others is features else self._explained(right)
        return np.asarray(self.kernel(left, right) - left_explained @ right_explained.T)

    def noise(self, features: Floats) -> Floats:
        return np.full(len(features), self.noise_variance)

    def _moments(self, features: Floats) -> tuple[Floats, Floats]:
        rows = self._scaled(features)
        across = self.kernel(rows, self.centres)
        variance = self.kernel.diagonal(rows)
        for start in range(0, self.root.shape[1], ROOT_COLUMNS):  # This skips most of the zeros under its diagonal.
            stop = start + ROOT_COLUMNS
            variance -= squared_lengths(across[:, :stop] @ self.root[:stop, start:stop])
        return across @ self.weights + self.offset, np.maximum(variance, 0)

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
            moments, pulls = noise * gram, np.zeros(len(centres))
            for part in chunks(np.arange(len(rows)), LABELS_AT_ONCE):
                across = kernel(rows[order[part]], centres)
                moments += across.T @ across
                pulls += across.T @ targets[part]
            moments[np.diag_indices_from(moments)] += JITTER * moments.trace()
            weights = np.linalg.solve(moments, pulls)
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
