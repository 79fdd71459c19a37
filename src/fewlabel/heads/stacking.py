"""The weight of each part of a model, judged by how well it predicted answers before it saw them."""

from collections.abc import Sequence

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, softmax

SMALLEST_WEIGHT = 0.01
NEWTON_STEPS = 6
ABSENT = -1e4


def stack_weights(forecasts: Sequence[Floats], answers: Sequence[Ints], prior: Floats) -> Floats:
    """Find the most probable w for p = softmax(Σ wₖ logitsₖ), under a Gaussian prior. Later answers count more.

    Each forecast has the shape (parts, classes known at the time, answers). Answers were chosen by their features
    alone, so their likelihood is not biased by the choice, as cross-validation on them would be.
    """
    if not (count := sum(map(len, answers))):
        return prior
    targets = np.concatenate(answers)
    width = max(forecast.shape[1] for forecast in forecasts)
    logits, absent = np.zeros((len(prior), width, count), np.float32), np.full((width, count), ABSENT, np.float32)
    start = 0
    for forecast in forecasts:
        _, known, length = forecast.shape
        logits[:, :known, start : start + length] = forecast
        absent[:known, start : start + length] = 0
        start += length
    recency = np.linspace(0, 2, count + 2, dtype=np.float32)[1:-1]
    observed, flat = logits[:, targets, np.arange(count)], logits.reshape(len(prior), -1)
    weights = prior
    for _ in range(NEWTON_STEPS):
        shares = softmax(((weights @ flat).reshape(width, count) + absent).T).T
        expected = np.einsum("pcn,cn->pn", logits, shares)
        gradient = (expected - observed) @ recency + recipe.WEIGHT_PRECISION * (weights - prior)
        # The logits are centred first, since a difference of large sums can lose the prior to rounding.
        centred = (logits - expected[:, None]).reshape(len(prior), -1)
        hessian = (centred * (shares * recency).ravel()) @ centred.T
        hessian += recipe.WEIGHT_PRECISION * np.eye(len(prior), dtype=np.float32)
        free = (weights > SMALLEST_WEIGHT) | (gradient < 0)
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        weights = np.maximum(weights - step / max(1.0, 2 * float(np.abs(step).max())), SMALLEST_WEIGHT)
    return weights
