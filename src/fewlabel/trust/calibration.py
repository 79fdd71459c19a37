"""Calibration, which makes a model's confidence match its accuracy."""

from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, softmax

BINS = 10
TEMPERATURES = np.geomspace(1 / 8, 8, 121)
PRIOR_PRECISION = 10  # A prior on the log of the temperature keeps a handful of answers from moving it far.


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    share: float


def tempered(probabilities: Floats, temperature: float) -> Floats:
    if temperature == 1:
        return probabilities
    return softmax(np.log(np.maximum(probabilities, 1e-30)) / temperature)


def fit_temperature(probabilities: Floats, targets: Ints, weights: Floats) -> float:
    """Find the temperature that best predicts whether the top class is right. A target of −1 is an unknown class."""
    right, weights = probabilities.argmax(axis=1) == targets, weights / weights.mean()

    def loss(temperature: float) -> float:
        confidence = np.clip(tempered(probabilities, temperature).max(axis=1), 1e-3, 1 - 1e-3)
        fit = weights @ np.log(np.where(right, confidence, 1 - confidence))
        return float(PRIOR_PRECISION / 2 * np.log(temperature) ** 2 - fit)

    return float(min(TEMPERATURES.tolist(), key=loss))


def reliability(confidence: Floats, right: Mask, weights: Floats) -> list[Bin]:
    """The accuracy within each tenth of the confidence scale that holds any items."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    totals, sure, correct = (np.bincount(bins, weights * values, BINS) for values in (1, confidence, right))
    sums = zip(totals.tolist(), sure.tolist(), correct.tolist(), strict=True)
    return [Bin(stated / total, hits / total, total / float(totals.sum())) for total, stated, hits in sums if total]


def calibration_error(bins: list[Bin]) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy."""
    return sum(share * abs(confidence - accuracy) for confidence, accuracy, share in bins)


def conformal_factor(scores: Floats, coverage: float, risk: float) -> float | None:
    """Find a score that this share of all items stay within, from a random sample's scores. It may be too small.

    The bound fails only if so many of the sample's scores lie below the true quantile, which is a binomial tail.
    """
    from scipy.special import bdtrc  # Importing scipy.stats takes most of a second.

    rank = int((bdtrc(np.arange(len(scores)), len(scores), coverage) > risk).sum()) + 1
    factor = float(np.sort(scores)[rank - 1]) if rank <= len(scores) else np.inf
    return factor if np.isfinite(factor) else None
