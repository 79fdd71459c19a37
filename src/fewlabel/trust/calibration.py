"""Making a confidence mean what it says."""

from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, softmax

BINS = 10
TEMPERATURES = np.geomspace(1 / 8, 8, 121)
PRIOR_PRECISION = 10  # on the log of the temperature, so that a handful of answers cannot move it far


class Bin(NamedTuple):
    confidence: float
    accuracy: float
    share: float


def tempered(probabilities: Floats, temperature: float) -> Floats:
    if temperature == 1:
        return probabilities
    return softmax(np.log(np.maximum(probabilities, 1e-30)) / temperature)


def fit_temperature(probabilities: Floats, targets: Ints, weights: Floats) -> float:
    """The temperature under which "the top class is right" is best predicted. A target of −1 is no known class."""
    right, weights = probabilities.argmax(axis=1) == targets, weights / weights.mean()

    def loss(temperature: float) -> float:
        confidence = np.clip(tempered(probabilities, temperature).max(axis=1), 1e-3, 1 - 1e-3)
        fit = weights @ np.log(np.where(right, confidence, 1 - confidence))
        return float(PRIOR_PRECISION / 2 * np.log(temperature) ** 2 - fit)

    return float(min(TEMPERATURES.tolist(), key=loss))


def reliability(confidence: Floats, right: Mask, weights: Floats) -> list[Bin]:
    """The accuracy within each tenth of the confidence scale that holds any items."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    total, sure, correct = (np.bincount(bins, weights * values, BINS) for values in (1, confidence, right))
    return [
        Bin(float(s / t), float(c / t), float(t / total.sum()))
        for t, s, c in zip(total, sure, correct, strict=True)
        if t
    ]


def calibration_error(bins: list[Bin]) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy."""
    return sum(share * abs(confidence - accuracy) for confidence, accuracy, share in bins)


def conformal_factor(errors: Floats, deviations: Floats, coverage: float) -> float | None:
    """The k for which prediction ± k × deviation covers a new item with this chance. None if there are too few."""
    rank = int(np.ceil(coverage * (len(errors) + 1)))
    return float(np.sort(np.abs(errors) / deviations)[rank - 1]) if rank <= len(errors) else None
