"""Signs that more labels would change little. They are advice, not guarantees."""

import math
from collections.abc import Sequence

import numpy as np

from fewlabel.arrays import Array

SETTLED_AGREEMENT = 0.99
SETTLED_ROUNDS = 3
ROUND_LABELS = 10


def concordance(before: Array, after: Array) -> float:
    """Lin's concordance between two models' numbers for the same items. It is the counterpart of Cohen's κ."""
    by_chance = before.var() + after.var() + (before.mean() - after.mean()) ** 2
    return float(1 - np.mean((before - after) ** 2) / by_chance) if by_chance else 1.0


def kappa(before: Array, after: Array) -> float:
    """Cohen's κ between two models' classes for the same items."""
    _, codes = np.unique(np.concatenate([before, after]), return_inverse=True)
    first, second = (np.bincount(half, minlength=codes.max() + 1) / len(half) for half in np.split(codes, 2))
    by_chance = float(first @ second)
    return 1.0 if by_chance == 1 else (float(np.mean(before == after)) - by_chance) / (1 - by_chance)


def per_round(kappa: float, new_labels: int) -> float:
    """The κ that ten new labels would have given. Predictions drift about as the root of the number of labels."""
    return 1 - (1 - kappa) * math.sqrt(ROUND_LABELS / new_labels)


def has_settled(kappas: Sequence[float]) -> bool:
    """The rule of Bloodgood and Vijay-Shanker (2009): κ averages at least 0.99 over three rounds."""
    return len(kappas) >= SETTLED_ROUNDS and sum(kappas[-SETTLED_ROUNDS:]) / SETTLED_ROUNDS >= SETTLED_AGREEMENT


def unseen_class_chance(counts: Sequence[int]) -> float:
    """`counts` has the number of labels in each class. Classes seen once hint at unseen ones (Chao's estimate)."""
    once, twice, seen = counts.count(1), counts.count(2), sum(map(bool, counts))
    # With no class seen just once that estimate is 0, so it has a floor that falls as the labels per class grow.
    return max(-math.expm1(-(once**2) / (2 * (twice + 1))), ((seen + 1) / (sum(counts) + 1)) ** 2)
