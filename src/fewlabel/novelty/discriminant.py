"""How badly an item fits the classes into which the model sorts a project's items.

The model's own confidence will not do for that. It is higher on the items that it has learned from than on new ones, so
they could not show how often a new item is marked by chance.
"""

from dataclasses import dataclass

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, squared_distances
from fewlabel.novelty.surroundings import whitening_of


@dataclass(frozen=True)
class Discriminant:
    """Fisher's discriminant axes. Along them the variance within a class is 1, and that of all items is `variances`."""

    centre: Floats
    axes: Floats
    variances: Floats
    means: Floats
    shares: Floats

    @classmethod
    def fit(cls, places: Floats, chances: Floats) -> Discriminant:
        """`chances` has each item's probability for each class."""
        members = chances.astype(float) + 1e-9
        members /= members.sum(axis=1, keepdims=True)
        centre, shares = places.mean(axis=0), members.mean(axis=0)
        centred = places - centre
        means = members.T @ centred / members.sum(axis=0)[:, None]
        within = centred.T @ centred / len(places) - (means.T * shares) @ means
        whitening = whitening_of(within, recipe.CLASS_SPREAD_FLOOR)
        _, spreads, directions = np.linalg.svd(np.sqrt(shares)[:, None] * means @ whitening, full_matrices=False)
        axes = whitening @ directions.T
        return cls(*(one.astype(np.float32) for one in (centre, axes, 1 + spreads**2, means @ axes, shares)))

    def signs(self, places: Floats) -> tuple[Floats, Floats]:
        """Give minus the largest of the classes' ridge regressions, and the relative Mahalanobis distance.

        That is the squared distance from the nearest class, less that from the mean of all items.
        """
        points = (places - self.centre) @ self.axes
        shrunk = points / self.variances
        memberships = self.shares * (1 + shrunk @ self.means.T)
        distances = squared_distances(points, self.means).min(axis=1)
        return -memberships.max(axis=1), distances - (shrunk * points).sum(axis=1)
