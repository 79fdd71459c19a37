"""Signs that more labels would change little. They are advice, not guarantees."""

import math
from collections.abc import Sequence

SETTLED_AGREEMENT = 0.99
SETTLED_ROUNDS = 3
ROUND_LABELS = 10


def per_round(kappa: float, new_labels: int) -> float:
    """The κ that ten new labels would have given. Drift grows roughly as the square root of the label count."""
    return 1 - (1 - kappa) * math.sqrt(ROUND_LABELS / new_labels)


def has_settled(kappas: Sequence[float]) -> bool:
    """The rule of Bloodgood and Vijay-Shanker (2009): κ averages at least 0.99 over three rounds."""
    return len(kappas) >= SETTLED_ROUNDS and sum(kappas[-SETTLED_ROUNDS:]) / SETTLED_ROUNDS >= SETTLED_AGREEMENT


def unseen_class_chance(counts: Sequence[int]) -> float:
    """`counts` has the number of labels in each class. Classes seen once hint at unseen ones (Chao's estimate)."""
    once, twice, seen = counts.count(1), counts.count(2), sum(map(bool, counts))
    # With no class seen just once that estimate is 0, so it has a floor that falls as the labels per class grow.
    return max(-math.expm1(-(once**2) / (2 * (twice + 1))), ((seen + 1) / (sum(counts) + 1)) ** 2)
