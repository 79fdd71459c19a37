"""A random sample of items with its blind answers, and bounds on what the whole set adds up to."""

from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, largest
from fewlabel.trust.betting import Draws, Interval

LONGEST_SAMPLE = 100_000


def random_order(weights: Floats, rng: np.random.Generator) -> Ints:
    """Draw items without replacement, each with a chance in proportion to its weight."""
    # Each item has an exponential clock whose rate is its weight, and the items come in the order in which those ring.
    return largest(weights / rng.standard_exponential(len(weights)), LONGEST_SAMPLE).astype(np.int32)


@dataclass(frozen=True)
class Sample:
    weights: Floats  # One for each item of the whole set.
    drawn: Ints  # The start of a `random_order`.
    losses: Floats  # One for each item, from 0 to 1, or NaN if the item has no answer.
    step: float = 1.0  # Every total of the losses is a multiple of this, or may be rounded to one.

    @property
    def answered(self) -> Ints:
        return np.asarray(self.drawn[~np.isnan(self.losses[self.drawn])])

    @property
    def answer_weights(self) -> Floats:
        """An item that was less likely to be drawn stands for more of the set."""
        return 1 / self.weights[self.answered]

    def draws(self, among: Mask) -> Draws:
        """The draws that fell into a subset are a sample of it, and bound its total loss."""
        drawn = self.drawn[among[self.drawn]]
        return Draws(self.weights[among], self.weights[drawn], self.losses[drawn].astype(float), self.step)

    def mean_loss(self, risk: float, among: Mask | None = None) -> Interval | None:
        return self.draws(np.ones(len(self.weights), bool) if among is None else among).interval(risk)
