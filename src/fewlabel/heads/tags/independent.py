"""The classic way to learn several labels an item: one model for each label by itself."""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, sigmoid
from fewlabel.heads.base import Constant, Examples, Head, Model
from fewlabel.heads.lbfgs import minimise
from fewlabel.heads.softmax import PENALTY, TOLERANCE, Dense
from fewlabel.heads.tags.base import TagModel
from fewlabel.pool import Pool

BIAS_FEATURE = 3.0  # It is large so that the bias is hardly penalised.


@dataclass(frozen=True)
class Sigmoids(TagModel):
    """The model p = sigmoid(features @ weights + bias)."""

    layer: Dense

    @property
    def work(self) -> int:
        return self.layer.work

    def predict(self, features: Floats) -> Floats:
        return self.outputs(sigmoid(self.layer.logits(features)))


class SigmoidHead(Head):
    """Logistic regression for each label against the rest."""

    task = "multilabel"

    def fit(self, pool: Pool, examples: Examples) -> Sigmoids:
        layer = fit_sigmoids(pool.scaling(examples.features), examples.targets, PENALTY)
        return Sigmoids(np.full(examples.class_count, 0.5, np.float32), layer.after(pool.scaling))


def fit_sigmoids(features: Floats, targets: Floats, penalty: float) -> Dense:
    """Fit to chances, leaving out those that are NaN."""
    inputs = np.hstack([features, np.full((len(features), 1), BIAS_FEATURE)], dtype=np.float32)
    is_known, wanted = (~np.isnan(targets)).astype(np.float32), np.nan_to_num(targets).astype(np.float32)

    def objective(theta: Floats) -> tuple[float, Floats]:
        logits = inputs @ theta
        losses = np.log1p(np.exp(-np.minimum(np.abs(logits), 60))) + np.maximum(logits, 0) - wanted * logits
        value = float(np.vdot(is_known, losses) + penalty / 2 * np.vdot(theta, theta))
        return value, inputs.T @ (is_known * (sigmoid(logits) - wanted)) + penalty * theta

    best = minimise(objective, np.zeros((inputs.shape[1], targets.shape[1]), np.float32), TOLERANCE / 10)
    return Dense(best[:-1], best[-1] * BIAS_FEATURE)


@dataclass(frozen=True)
class SideBySide(TagModel):
    models: list[Model]

    def predict(self, features: Floats) -> Floats:
        return self.outputs(np.column_stack([model.predict(features)[:, 1] for model in self.models]))


class EachLabel(Head):
    """Any head for classes, fitted to each label's yes and no."""

    task = "multilabel"

    def __init__(self, head: Head) -> None:
        self._head = head

    def fit(self, pool: Pool, examples: Examples) -> SideBySide:
        def fit_label(column: Floats) -> Model:
            known = Examples(examples.ids, examples.features, (column == 1).astype(int))[~np.isnan(column)]
            is_given = known.targets.any()
            return self._head.refit(pool, known) if known.is_varied else Constant(np.array([1.0 - is_given, is_given]))

        return SideBySide(np.full(examples.class_count, 0.5), list(map(fit_label, examples.targets.T)))
