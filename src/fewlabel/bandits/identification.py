"""Policies that find the best arm, by dropping the others."""

import math
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.bandits.policy import Arm, Policy
from fewlabel.errors import FewlabelError


class Eliminating(Policy):
    """A policy that pulls the arms that are still live in turn."""

    fresh: ClassVar = Policy.fresh | {"live": 1.0}
    live: Array

    def priorities(self) -> Floats:
        # A dropped arm comes up only if all others are excluded.
        return np.where(self.live > 0, 2 + 1 / (1 + self.asked), self.mean)

    def leader(self) -> Array:
        return np.asarray(np.where(self.count > 0, self.mean + 2 * self.live, -1).argmax(axis=-1))

    def settled(self) -> Array:
        return np.asarray(self.live.sum(axis=-1) == 1)


class SuccessiveElimination(Eliminating):
    """For a fixed confidence, drop any arm whose upper bound is below another's lower bound."""

    name = "elimination"

    def rewarded(self, at: Any, reward: Any) -> None:
        super().rewarded(at, reward)
        low, high = self.bounds()
        self.live *= high >= np.where(self.live > 0, low, -np.inf).max(axis=-1, keepdims=True)


class SequentialHalving(Eliminating):
    """Split a fixed budget over log₂ K rounds, and drop the worse half after each. `done` means that it is spent."""

    name = "halving"

    def __init__(self, arms: Iterable[Arm] | int, budget: int = 1000, **options: Any) -> None:
        super().__init__(arms, **options)
        self.budget, self.quota = budget, 0
        if budget < (least := 2 * len(self.arms)):
            raise FewlabelError(f"Halving {len(self.arms)} arms needs a budget of at least {least}.")
        self._plan_round()

    def rewarded(self, at: Any, reward: Any) -> None:
        super().rewarded(at, reward)
        while (alive := int(self.live.sum(axis=-1).max())) > 1 and (self.count[self.live > 0] >= self.quota).all():
            # Ties are broken at random, or the first arms would be favoured.
            merit = self.mean + 2 * self.live + 1e-12 * self.rng.random(self.mean.shape)
            self.live[...] = (-merit).argsort(axis=-1).argsort(axis=-1) < math.ceil(alive / 2)
            self._plan_round()

    def _plan_round(self) -> None:
        """Set how many rewards each live arm needs before the next cut, from the budget that is left."""
        alive, left = int(self.live.sum(axis=-1).max()), self.budget - int(self.count.sum(axis=-1).max())
        share = left // (alive * max(1, math.ceil(math.log2(alive))))
        self.quota += max(share, 1 if left >= alive else 0)
