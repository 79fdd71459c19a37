"""Bounds on what a set's values add up to, from a weighted random sample, that hold whenever one stops.

Against each possible total, a gambler bets on every draw at fair odds. If that total is the true one,
the chance that their wealth ever reaches 1 / risk is at most the risk (Ville's inequality), so a total against which
they get that rich is ruled out. This is the method of Waudby-Smith and Ramdas, with unequal weights.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Mask
from fewlabel.trust.sample import Sample

# Shares of the wealth to stake. One gambler plays each, and their wealth is averaged.
BOLD_STAKES = (0.25, 0.6, 0.8, 0.9, 0.97)  # These suit showing that errors are rare.
CORRECTION_STAKES = (0.03, 0.12, 0.4, 0.6, 0.75, 0.85, 0.95)  # For values that are mostly 0, and have either sign.
ALL_STAKES = (0.05, 0.15, 0.3, 0.55, 0.9)
REFUTING_SHARE = 0.1  # Answers refute a sample at this share of its risk, so a bound that only just failed stays.


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    def scaled(self, factor: float, offset: float = 0) -> Interval:
        low, high = sorted((offset + factor * self.low, offset + factor * self.high))
        return Interval(offset + factor * self.estimate, low, high)


@dataclass(frozen=True)
class Total:
    """The sum of a value over a sample's whole set, such as 1 for each error.

    A drawn row that has no blind answer could have any value, so it counts against whichever bound is sought. One
    with two answers counts with the less favourable.
    """

    sample: Sample
    values: Floats  # One for each of the sample's `rows`, with NaN for one that has no answer.
    lowest: float = 0  # No value in the set is lower than this, which is at most 0.
    highest: float = 1  # And none is higher than this, which is at least 0.
    step: float = 1.0  # The total is sought among the multiples of this.
    rivals: Floats | None = None  # Where a blind answer was changed later, the value that the other answer gives.

    @cached_property
    def known(self) -> float:
        return float(np.nansum(self.values, dtype=float))

    def among(self, part: Mask) -> Total:
        kept = part[self.sample.rows]
        return replace(self, sample=self.sample.among(part), values=self.values[kept], rivals=self._rivals[kept])

    def log_wealth(self, total: float, stakes: tuple[float, ...]) -> Floats:
        """Follow each gambler who bets that the sum is below `total`. There is a column for each draw."""
        outcomes, scale, before = self._worst_case
        mean = np.clip((total - before) * scale, self.lowest, self.highest - 1e-9)
        return np.asarray(np.cumsum(np.log1p(np.outer(stakes, (mean - outcomes) / (self.highest - mean))), axis=1))

    def rules_out_at_least(self, total: float, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> bool:
        """Whether the sum is shown to be below `total`."""
        if total > self._range[1]:
            return True
        return bool(np.exp(np.minimum(self.log_wealth(total, stakes), 50)).mean(axis=0).max(initial=0) >= 1 / risk)

    def most(self, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> float:
        least, most = self._range
        totals = range(1, math.ceil((most - least) / self.step) + 1)
        steps = bisect_left(totals, True, key=lambda n: self.rules_out_at_least(least + n * self.step, risk, stakes))
        return min(least + self.step * steps, most)

    def least(self, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> float:
        mirrored = Total(self.sample, -self.values, -self.highest, -self.lowest, self.step, -self._rivals)
        return -mirrored.most(risk, stakes)

    def estimate(self) -> float:
        """Find the total at which the blind draws came out just as expected."""
        sample, values = self.sample, np.nan_to_num(self.values).astype(float)
        if not (blind := sample.is_blind).any():
            return self.known
        before, scale = (np.cumsum(values) - values)[blind], sample.lightest_chance[blind]
        total = (values[blind] @ sample.lightness[blind] + before @ scale) / scale.sum()
        return float(np.clip(total, *self._range))

    def interval(self, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> Interval:
        low, high = sorted((self.least(risk / 2, stakes), self.most(risk / 2, stakes)))
        return Interval(min(max(self.estimate(), low), high), low, high)

    def rest(self, risk: float) -> Interval:
        """Bound the sum over the rows that have no answer, for values that are mostly 0."""
        return self.interval(risk, CORRECTION_STAKES).scaled(1, -self.known)

    def is_refuted(self, risk: float) -> bool:
        """Whether the answers alone add up to far more than the draws allowed, as when a class's meaning moves."""
        return self.known > 0 and self.rules_out_at_least(self.known, REFUTING_SHARE * risk, BOLD_STAKES)

    @property
    def _rivals(self) -> Floats:
        return self.values if self.rivals is None else self.rivals

    @cached_property
    def _range(self) -> tuple[float, float]:
        unknown = len(self.sample.weights) - int((~np.isnan(self.values)).sum())
        return self.known + self.lowest * unknown, self.known + self.highest * unknown

    @cached_property
    def _worst_case(self) -> tuple[Floats, Floats, Floats]:
        """Return (outcomes, scale, before) for the draws. An outcome has the mean (total − before) × scale."""
        sample, values = self.sample, np.nan_to_num(self.values.astype(float), nan=self.highest)
        outcomes = np.where(sample.is_blind, np.fmax(values, self._rivals), self.highest) * sample.lightness
        before = np.cumsum(values) - values
        return outcomes[sample.is_drawn], sample.lightest_chance[sample.is_drawn], before[sample.is_drawn]
