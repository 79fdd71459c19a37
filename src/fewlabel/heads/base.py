"""What a head is: something that turns labelled examples into a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.pool import Pool


@dataclass(frozen=True)
class Examples:
    """The labelled items, oldest answer first."""

    ids: Ints  # positions in the pool, or −1 for an example from outside it
    features: Floats
    targets: Array  # classes are numbered from 0 in order of first appearance

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: slice | Array) -> "Examples":
        return Examples(self.ids[which], self.features[which], self.targets[which])

    @property
    def class_count(self) -> int:
        return int(self.targets.max(initial=-1)) + 1


class Model(ABC):
    """A fitted head. It never changes, so one thread may use it while another fits the next."""

    @abstractmethod
    def predict(self, features: Floats) -> Floats:
        """A row of class probabilities for each item."""

    def score_pool(self, pool: Pool, ids: Ints, score: Callable[[Floats], Array]) -> Array:
        """`score` of the predictions for some of the pool's items. Only a chunk of predictions is held at a time."""
        return pool.map(lambda features: score(self.predict(features)), ids)


class Head(ABC):
    """A way to learn. It may keep its last fit as a warm start for the next."""

    has_probabilities = True

    @abstractmethod
    def fit(self, pool: Pool, examples: Examples) -> Model:
        """Learn from examples of at least two classes."""

    def refit(self, pool: Pool, examples: Examples) -> Model:
        """Learn from a subset of the last fit's examples, as for cross-validation, leaving this head as it is."""
        return copy(self).fit(pool, examples)
