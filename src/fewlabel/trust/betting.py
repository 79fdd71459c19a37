"""Bounds on the total loss of a set, from a weighted random sample, that hold whenever one stops.

Against each possible total, a gambler bets on every draw at fair odds. If that total is the true one,
the chance that their wealth ever reaches 1 / risk is at most the risk (Ville's inequality), so a total against which
they get that rich is ruled out. This is the method of Waudby-Smith and Ramdas, with unequal weights.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats

# Shares of the wealth to stake. One gambler plays each, and their wealth is averaged.
BOLD_STAKES = (0.25, 0.5, 0.75, 0.97)  # These suit showing that errors are rare.
ALL_STAKES = (0.04, 0.1, 0.25, 0.5, 0.9)


@dataclass(frozen=True)
class Draws:
    """Items drawn one by one from a set without replacement, each with a chance in proportion to its weight.

    Each item has a loss from 0 to 1, such as 1 for an error. A skipped item's loss could be anything, so it counts
    against whichever bound is sought.
    """

    set_weights: Floats  # The weight of every item in the set.
    weights: Floats  # The weights of the drawn items, in order.
    losses: Floats  # The losses of the drawn items, with NaN for a skipped one.
    step: float = 1.0  # The set's total loss is sought among the multiples of this.

    def rules_out_at_least(self, total: float, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> bool:
        """Whether the set's total loss is shown to be below `total`."""
        outcomes, scale, before = self._worst_case
        mean = np.clip((total - before) * scale, 0, 1 - 1e-9)
        return total > self._range[1] or _gets_rich((mean - outcomes) / (1 - mean), stakes, risk)

    def most_loss(self, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> float:
        return self._first_total(lambda total: self.rules_out_at_least(total + self.step, risk, stakes))

    def least_loss(self, risk: float) -> float:
        outcomes, scale, before = self._game(np.nan_to_num(self.losses))

        def stands(total: float) -> bool:
            return not _gets_rich(outcomes / np.maximum((total - before) * scale, 1e-12) - 1, ALL_STAKES, risk)

        return self._first_total(stands)

    def interval(self, risk: float) -> "Interval | None":
        """Bound the mean loss. In the estimate, each answer stands for the inverse of its chance of being drawn."""
        if not (answered := ~np.isnan(self.losses)).any():
            return None
        stands_for = 1 / -np.expm1(-self.weights * len(self.weights) / self._weight_left.mean())
        estimate = float(np.average(self.losses[answered], weights=stands_for[answered]))
        totals = self.least_loss(risk / 2), self.most_loss(risk / 2)
        low, high = sorted(total / len(self.set_weights) for total in totals)
        return Interval(min(max(estimate, low), high), low, high, int(answered.sum()))

    def _first_total(self, test: Callable[[float], bool]) -> float:
        least, most = self._range
        steps = range(math.ceil((most - least) / self.step))
        return least + self.step * bisect_left(steps, True, key=lambda n: test(least + n * self.step))

    @cached_property
    def _range(self) -> tuple[float, float]:
        known = self.losses[~np.isnan(self.losses)]
        return float(known.sum()), float(known.sum()) + len(self.set_weights) - len(known)

    @cached_property
    def _worst_case(self) -> tuple[Floats, Floats, Floats]:
        return self._game(np.nan_to_num(self.losses, nan=1))

    def _game(self, losses: Floats) -> tuple[Floats, Floats, Floats]:
        """Return (outcomes, scale, before). An outcome is in [0, 1], with the mean (total loss − before) × scale."""
        lightest = float(self.set_weights.min())
        return losses * lightest / self.weights, lightest / self._weight_left, np.cumsum(losses) - losses

    @cached_property
    def _weight_left(self) -> Floats:
        drawn = self.weights.astype(float)
        return np.asarray(np.maximum(self.set_weights.sum(dtype=float) - np.cumsum(drawn) + drawn, drawn))


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float
    answers: int

    def complement(self) -> "Interval":
        """Turn an error rate into an accuracy."""
        return Interval(1 - self.estimate, 1 - self.high, 1 - self.low, self.answers)


def _gets_rich(returns: Floats, stakes: tuple[float, ...], risk: float) -> bool:
    log_wealth = np.cumsum(np.log1p(np.outer(stakes, returns)), axis=1)
    return bool(np.exp(np.minimum(log_wealth, 50)).mean(axis=0).max(initial=0) >= 1 / risk)
