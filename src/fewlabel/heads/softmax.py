"""One dense layer on frozen features, fitted by penalised cross-entropy."""

import warnings
from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, Ints, softmax
from fewlabel.errors import FewlabelError
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.heads.lbfgs import MOST_STEPS, minimise
from fewlabel.heads.regime import MOST_COEFFICIENTS, Regime, regime, separates
from fewlabel.pool import Pool, Scaling
from fewlabel.scores import lead

PENALTY = 1 / 30
TOLERANCE = 1e-4
QUICK_PROGRAMME = 100_000  # A fit does not wait for a linear programme with more coefficients than this.


@dataclass(frozen=True)
class Dense(Model):
    """The model p = softmax(features @ weights + bias)."""

    weights: Floats
    bias: Floats

    @property
    def work(self) -> int:
        return self.weights.size

    def logits(self, features: Floats) -> Floats:
        """The result lies class by class in memory, which lets NumPy reduce its short rows several times faster."""
        result: Floats = (self.weights.T @ features.T).T
        result += self.bias
        return result

    def predict(self, features: Floats) -> Floats:
        return softmax(self.logits(features))

    def boundary_distance(self, features: Floats) -> Floats:
        return lead(self.logits(features))

    def scaled(self, factor: float | Floats) -> Dense:
        return Dense(self.weights * factor, self.bias * factor)

    def after(self, scaling: Scaling) -> Dense:
        """The layer that does `scaling` and then this one, so that a pass over the pool is a single product."""
        weights = self.weights * scaling.factor[:, None]
        return Dense(weights, self.bias - scaling.mean @ weights)

    def before(self, scaling: Scaling) -> Dense:
        """Undo `after`."""
        weights = self.weights / np.where(scaling.factor > 0, scaling.factor, 1)[:, None]
        return Dense(weights, self.bias + scaling.mean @ self.weights)


@dataclass
class SoftmaxHead(Head):
    """A fit minimises Σ cross-entropy + `penalty` ‖W‖² / 2 on scaled features. `penalty` is scikit-learn's 1 / C."""

    penalty: float = PENALTY
    tolerance: float = TOLERANCE
    _last: Dense | None = None
    offers = ("probabilities", "boundary_distance")

    def fit(self, pool: Pool, examples: Examples) -> Dense:
        features, targets = pool.scaling(examples.features), examples.targets
        start = self._last if self.penalty else None  # Without an optimum, the result would depend on the start.
        self._last = fit_dense(features, targets, self.penalty, start=start, tolerance=self.tolerance)
        if not self.penalty and (problem := _lacking_optimum(features, targets, self._last)):
            warnings.warn(problem, stacklevel=2)
        return self._last.after(pool.scaling)


def _lacking_optimum(features: Floats, targets: Ints, fit: Dense) -> str | None:
    try:
        found = regime_of(features, targets, fit, QUICK_PROGRAMME)
    except FewlabelError:
        return "The fit does not separate the labels. `study regime` says if they overlap."
    if found == "overlapping":
        return None
    return f"The labels are {found}, so without a penalty the weights have no optimum."


def regime_of(features: Floats, targets: Ints, fit: Dense | None = None, most: int = MOST_COEFFICIENTS) -> Regime:
    """A fit that separates the labels settles the matter, and is far quicker than the linear programme."""
    if fit is None or not separates(fit.logits(features), targets):
        fit = fit_dense(features, targets, penalty=0, start=fit, tolerance=1e-6)
    return "separated" if separates(fit.logits(features), targets) else regime(features, targets, most)


def fit_dense(
    features: Floats,
    targets: Ints | Floats,
    penalty: float = PENALTY,
    *,
    importance: Floats | None = None,
    bias_feature: float = 0.3,
    start: Dense | None = None,
    tolerance: float = TOLERANCE,
    most_steps: int = MOST_STEPS,
    offset: Floats | None = None,
) -> Dense:
    """Fit to class numbers, or to rows of probabilities. The layer's logits are added to any `offset`.

    The bias is the weight of a constant feature, so it is penalised too. That keeps a class with one label from
    being written off because it is rare among the labels.
    """
    inputs = np.hstack([features, np.full((len(features), 1), bias_feature)], dtype=np.float32)
    # Arrays hold one row per class, so that sums over the classes run along contiguous memory.
    wanted = targets.T if targets.ndim == 2 else np.arange(targets.max() + 1)[:, None] == targets
    weight = np.ones(len(inputs), np.float32) if importance is None else importance.astype(np.float32)
    weighted = np.ascontiguousarray(wanted * weight, np.float32)

    def objective(theta: Floats) -> tuple[float, Floats]:
        scores = theta @ inputs.T
        if offset is not None:
            scores += offset.T
        scores -= scores.max(axis=0)
        fit = float(np.vdot(scores, weighted))
        np.exp(np.maximum(scores, -60, out=scores), out=scores)
        totals = scores.sum(axis=0)
        scores *= weight / totals
        scores -= weighted
        gradient = scores @ inputs
        gradient += penalty * theta
        return float(weight @ np.log(totals)) - fit + penalty / 2 * float(np.vdot(theta, theta)), gradient

    theta = np.zeros((len(wanted), inputs.shape[1]), np.float32)
    if start is not None and len(start.weights) == features.shape[1]:
        known = min(len(theta), len(start.bias))
        theta[:known] = np.vstack([start.weights, start.bias / bias_feature]).T[:known]
    best = minimise(objective, theta, tolerance, most_steps)
    return Dense(np.ascontiguousarray(best[:, :-1].T), best[:, -1] * bias_feature)
