"""Strategies for classifiers without probabilities."""

from typing import Any

import numpy as np

from fewlabel.arrays import Ints, largest
from fewlabel.strategies.base import Informed, Round


class Distance(Informed):
    """Ask nearest to the decision boundary."""

    needs = "boundary_distance"

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        return round.candidates[largest(-round.pool.map(model.boundary_distance, round.candidates), count)]


class Bisection(Distance):
    needs, partner = "threshold", "threshold"

    def pick_blind(self, round: Round, count: int) -> Ints:
        """Until both classes are known, try the ends of the line."""
        places = round.pool.rows(round.candidates)[:, 0]
        centre = round.pool.rows(round.taken)[:, 0].mean() if len(round.taken) else places.max()
        return round.candidates[largest(np.abs(places - centre), 1)]


class Band(Informed):
    """Ask at random within the halfspace learner's band. If too few items are left there, ask the nearest."""

    needs, partner = "band", "halfspace"

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        outside = np.maximum(round.pool.map(model.boundary_distance, round.candidates) - model.band, 0)
        return round.best(-outside, count)


class DeepestLeaf(Informed):
    """Ask in the deepest leaves, since a tree is deep where the classes were hard to split."""

    needs, partner = "leaf_depth", "tree"

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        return round.best(round.pool.map(model.leaf_depth, round.candidates), count)
