"""Linear and generalised linear models, with the closed-form variance of their predictions."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fewlabel.arrays import Floats, squared_lengths
from fewlabel.errors import FewlabelError
from fewlabel.heads.base import Examples, Head, Model
from fewlabel.pool import Pool, Scaling

Link = Literal["identity", "logit", "log"]
BIAS_FEATURE = 10.0  # It is large so that the bias is hardly penalised.
PENALTIES = np.geomspace(1e-5, 1e3, 33)
NEWTON_STEPS = 50


@dataclass(frozen=True)
class Linear(Model):
    """The weights have the posterior covariance `root` @ `root`.T, which is (XᵀWX + λI)⁻¹ times the noise."""

    scaling: Scaling
    link: str
    weights: Floats
    root: Floats
    offset: float = 0.0
    noise_variance: float = 1.0

    def predict(self, features: Floats) -> Floats:
        mean, slope = _inverse_link(self.link, _design(self.scaling, features) @ self.weights)
        if self.link == "logit":
            return np.column_stack([1 - mean, mean])
        return np.column_stack([mean + self.offset, slope * np.sqrt(self.variance(features) + self.noise(features))])

    def variance(self, features: Floats) -> Floats:
        return squared_lengths(_design(self.scaling, features) @ self.root)

    def covariance(self, features: Floats, others: Floats) -> Floats:
        left, right = (_design(self.scaling, rows) @ self.root for rows in (features, others))
        return np.asarray(left @ right.T)

    def noise(self, features: Floats) -> Floats:
        """The variance of one answer, on the scale of the linear predictor: 1 / W."""
        return self.noise_variance / _inverse_link(self.link, _design(self.scaling, features) @ self.weights)[1]


class LinearHead(Head):
    """Bayesian linear regression. Unless it is given, the penalty λ is the one with the highest evidence."""

    task = "regression"
    offers = ("variance",)

    def __init__(self, penalty: float | None = None) -> None:
        self.penalty = penalty

    def fit(self, pool: Pool, examples: Examples) -> Linear:
        design, offset = _design(pool.scaling, examples.features), float(examples.targets.mean())
        targets = examples.targets - offset
        values, vectors = np.linalg.eigh(design.T @ design)
        values, moments = np.maximum(values, 0), vectors.T @ (design.T @ targets)

        def noise(penalty: float) -> float:
            return max(float(targets @ targets - moments**2 @ (1 / (values + penalty))) / len(targets), 1e-30)

        # A surprise is −2 × the log of the evidence, up to a constant.
        surprises = [len(targets) * np.log(noise(penalty)) + np.log1p(values / penalty).sum() for penalty in PENALTIES]
        penalty = self.penalty or PENALTIES[np.argmin(surprises)]
        weights, root = vectors @ (moments / (values + penalty)), vectors * np.sqrt(noise(penalty) / (values + penalty))
        return Linear(pool.scaling, "identity", weights, root, offset, noise(penalty))


class GeneralisedHead(Head):
    """Logistic regression for two classes, or Poisson regression for counts, by Newton's method."""

    def __init__(self, link: Link, penalty: float = 1 / 30) -> None:
        self.link, self.penalty = link, penalty
        self.task = "classification" if link == "logit" else "regression"
        self.offers = ("variance", "probabilities") if link == "logit" else ("variance",)

    def fit(self, pool: Pool, examples: Examples) -> Linear:
        targets, design = examples.targets, _design(pool.scaling, examples.features)
        if examples.class_count > 2:
            raise FewlabelError(
                "The head 'logistic' takes two classes. For more, use head='softmax' with strategy='margin'."
            )
        if targets.min() < 0:
            raise FewlabelError("The head 'poisson' takes counts, which cannot be negative. Use head='linear'.")
        weights = np.zeros(design.shape[1])
        weights[-1] = np.log(targets.mean()) / BIAS_FEATURE if self.link == "log" else 0
        for _ in range(NEWTON_STEPS):
            mean, slope = _inverse_link(self.link, design @ weights)
            curvature = (design.T * slope) @ design + self.penalty * np.eye(len(weights))
            step = np.linalg.solve(curvature, design.T @ (targets - mean) - self.penalty * weights)
            change = float(np.abs(design @ step).max())
            weights = weights + step / max(1.0, change / 2)  # Far from the optimum, a full step can overshoot.
            if change < 1e-7:
                break
        return Linear(pool.scaling, self.link, weights, np.linalg.inv(np.linalg.cholesky(curvature)).T)


def _design(scaling: Scaling, features: Floats) -> Floats:
    return np.hstack([scaling(features), np.full((len(features), 1), BIAS_FEATURE)], dtype=float)


def _inverse_link(link: str, predictor: Floats) -> tuple[Floats, Floats]:
    """Return the mean and its slope. For these links, the slope is also the weight W."""
    if link == "identity":
        return predictor, np.ones_like(predictor)
    odds = np.exp(np.clip(predictor, -30, 30))
    return (odds, odds) if link == "log" else (odds / (1 + odds), odds / (1 + odds) ** 2)
