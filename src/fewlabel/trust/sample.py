"""A weighted random sample of a set. Every statement about accuracy or shares rests on one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, largest

LONGEST_SAMPLE = 100_000


def random_order(weights: Floats, rng: np.random.Generator) -> Ints:
    """Draw rows without replacement, each with a chance in proportion to its weight."""
    # Each row has an exponential clock whose rate is its weight, and the rows come in the order in which those ring.
    return largest(weights / rng.standard_exponential(len(weights)), LONGEST_SAMPLE).astype(np.int32)


@dataclass(frozen=True)
class Sample:
    """Rows leave the set one by one. Either chance draws a row, or someone clears it by answering it before its turn.

    Any row may be cleared at any time, since each draw is still a fair one from the rows that are left.
    """

    weights: Floats  # One for each row of the whole set.
    rows: Ints  # The rows that have left, in order. The two masks have an entry for each.
    is_drawn: Mask
    is_blind: Mask  # The row was drawn, and has been answered with no suggestion on show.

    @classmethod
    def of_draws(cls, weights: Floats, rows: Ints, is_answered: Mask | None = None) -> Sample:
        is_drawn = np.ones(len(rows), bool)
        return cls(weights, rows, is_drawn, is_drawn if is_answered is None else is_answered)

    def among(self, part: Mask) -> Sample:
        """The draws that fell into a part of the set are a sample of that part."""
        kept = part[self.rows]
        rows = np.searchsorted(np.flatnonzero(part), self.rows[kept])
        return Sample(self.weights[part], rows, self.is_drawn[kept], self.is_blind[kept])

    @property
    def answers(self) -> int:
        return int(self.is_blind.sum())

    @property
    def is_skipped(self) -> Mask:
        """Mark the draws that were passed over. Those after the last blind answer have cost nothing yet."""
        is_before_an_answer = np.cumsum(self.is_blind[::-1])[::-1] > 0
        return np.asarray(self.is_drawn & ~self.is_blind & is_before_an_answer)

    @cached_property
    def lightness(self) -> Floats:
        """A row that was less likely to be drawn stands for more of the set. The least likely ones get 1."""
        return np.asarray(self._lightest / self.weights[self.rows])

    @cached_property
    def lightest_chance(self) -> Floats:
        """The chance that one of the lightest rows had, at the time when each row left."""
        gone = self.weights[self.rows].astype(float)
        return np.asarray(self._lightest / np.maximum(self.weights.sum(dtype=float) - np.cumsum(gone) + gone, gone))

    @cached_property
    def _lightest(self) -> np.float64:
        return np.float64(self.weights.min())
