"""Forecasts of the cheapest way to a proof. They steer the work, and no guarantee depends on them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.trust.betting import BOLD_STAKES, CORRECTION_STAKES, Total

GROUPS = 80
PRIOR_ERRORS = 3.0  # Against the blind answers, the model's own confidence counts as this many errors.
PRIOR_DRAWS = 50  # And it is presumed that this many draws had no skip.
# It takes a number of further labels to learn from, and the factor by which they shrink the other doubts.
Cost = Callable[[int, float], int]


class Plan(NamedTuple):
    clears: int  # How many of the most doubtful rows to ask about.
    draws: int

    @property
    def answers(self) -> int:
        return self.clears + self.draws


def after_learning(cost: Cost, labels: int, most: int, power: float) -> tuple[int, int]:
    """Find how many more labels to learn from before a sample, and the answers that it takes in all.

    Beside the rows that they settle, n labels are taken to leave errors in proportion to n to minus the `power`.
    """
    options = [0, *(more for step in np.geomspace(0.04, 30, 14) if (more := max(round(step * labels), 10)) < most)]
    costs = [more + cost(more, (1 + more / max(labels, 1)) ** -power) for more in options]
    return options[int(np.argmin(costs))], min(costs)


class Correction(NamedTuple):
    """How a model's doubts must change to fit what a sample has shown."""

    factor: float = 1.0
    anywhere: float = 0.0  # Errors that the model did not expect may be in any row, and so may skips.

    @classmethod
    def of(cls, errors: Total, expected: float) -> Correction:
        """The model `expected` this many errors among the rows that the sample has left."""
        sample = errors.sample
        exposure = float(sample.lightest_chance[sample.is_blind].sum())
        factor = ((errors.estimate() - errors.known) * exposure + PRIOR_ERRORS) / (expected * exposure + PRIOR_ERRORS)
        skipped = float((sample.is_drawn & np.isnan(errors.values)).sum() / (sample.is_drawn.sum() + PRIOR_DRAWS))
        if factor <= 1:
            return cls(factor, skipped)
        # The second term counts if the model expected next to nothing, and no factor on that would do.
        excess = max(expected * (factor - 1), (errors.estimate() - errors.known - expected) * (1 - 1 / factor))
        factor = min((1 + factor) / 2, 2)
        anywhere = (excess - expected * (factor - 1)) / max(len(sample.weights) - len(sample.rows), 1)
        return cls(factor, skipped + anywhere)

    def __call__(self, doubts: Floats, shrinkage: float = 1) -> Floats:
        return np.asarray(np.minimum(self.factor * doubts + shrinkage * self.anywhere, 1))


def draws_for_width(variances: Floats, weights: Floats, half_width: float, risk: float, copies: float = 1) -> int:
    """Forecast the draws that bound a mean to within `half_width`, if each row's value varies by its variance."""
    stakes, size = np.array(CORRECTION_STAKES)[:, None], len(weights) * copies
    cost = (-np.log1p(-((stakes / weights) ** 2)) / 2 * weights * variances).mean(axis=1)
    growth = float((stakes[:, 0] * half_width - cost).max()) / weights.mean()
    draws = np.log(2 * 2 / risk) / growth if growth > 0 else 2 * np.log(2 * 2 / risk) * variances.mean() / half_width**2
    return round(size * -math.expm1(-draws / size))  # A small set runs out sooner.


def cheapest_proof(
    doubts: Floats, weights: Floats, allowed: float, risk: float, errors: Total | None = None, copies: float = 1
) -> Plan:
    """Plan how to show that at most `allowed` errors are left among some open rows, most doubtful first.

    `doubts` has each row's chance of being wrong, and `weights` its weight, where the lightest have 1. `errors` is the
    sample so far. Each row stands for this many `copies`.
    """
    best = Plan(max(round(len(doubts) * copies - allowed), 0), 0)  # It takes no sample if so few rows are left.
    if not best.clears:
        return best
    edges = np.unique(np.r_[0, np.geomspace(1, len(doubts), GROUPS).round().astype(int)])
    sizes = np.diff(edges) * copies
    wrong = np.add.reduceat(doubts.astype(float), edges[:-1])[:, None, None] * copies
    weight = (np.add.reduceat(weights.astype(float), edges[:-1]) / np.diff(edges))[:, None, None]
    # The axes are the groups, the stakes and the time. By the time t, a row is drawn with the chance 1 − exp(−w t).
    stakes, times = np.array(BOLD_STAKES)[:, None], np.geomspace(0.1 / (allowed + 1), 5, 150)
    drawn = -np.expm1(-weight * times)
    exposure = drawn / weight - times * (1 - drawn)
    # An error costs the gamblers when it is drawn. But it also shows that they were owed more on all earlier draws.
    wealth: Floats = np.zeros((len(stakes), 1))
    past = 0.0
    if errors is not None and errors.sample.is_drawn.any():
        wealth = errors.log_wealth(errors.known + allowed + 1, BOLD_STAKES)[:, -1:]
        past = float(errors.sample.lightest_chance[errors.sample.is_drawn].sum())
    change = wrong * (stakes * exposure + drawn * (np.log1p(-stakes / weight) + stakes * past))
    cleared = np.cumsum(wrong, axis=0) - wrong
    wealth = wealth + stakes * ((allowed + 1) * times + past * cleared) + _sums_from(change)
    is_enough = np.exp(np.minimum(wealth, 50)).mean(axis=1) >= 1 / risk
    draws = np.where(is_enough, _sums_from(sizes[:, None] * drawn[:, 0]), np.inf).min(axis=1)
    clears = edges[:-1] * copies
    group = int(np.argmin(clears + draws))
    if clears[group] + draws[group] >= best.clears:
        return best
    return Plan(round(clears[group]), max(round(draws[group]), 1))


def _sums_from(groups: Floats) -> Floats:
    """For each group, add it to all those after it."""
    return np.cumsum(groups[::-1], axis=0)[::-1]
