"""What a head is: something that turns labelled examples into a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewlabel import scores
from fewlabel.arrays import Array, Floats, Ints
from fewlabel.compute import cluster_address, core_count, device_for, to_device, to_host
from fewlabel.pool import Pool
from fewlabel.records import flatten, rebuild

Score = Callable[[Floats], Array]
HEAVY_WORK = 250_000  # A model is heavy if it takes more multiplications than this per item.
HEAVY_ROWS = 32_768  # A heavy model holds this many rows in memory at once, on all cores together.


@dataclass(frozen=True)
class Examples:
    """The labelled items, oldest answer first. A task whose targets are not classes has its own subclass."""

    ids: Ints  # Positions in the pool, or −1 for an example from outside it.
    features: Floats
    targets: Array  # Class numbers from 0, with none left out.

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: slice | Array) -> Self:
        return type(self)(self.ids[which], self.features[which], self.targets[which])

    @property
    def class_count(self) -> int:
        return int(self.targets.max(initial=-1)) + 1

    def constant_output(self) -> Floats:
        """Return the row of outputs that says that an item is like the first example."""
        return np.eye(1, self.class_count).ravel()

    def renumbered(self) -> tuple[Self, Ints]:
        """Close the gaps in a subset's class numbers. Also return which of the whole set's outputs are left."""
        columns, targets = np.unique(self.targets, return_inverse=True)
        return type(self)(self.ids, self.features, targets), columns

    def essential(self, rng: np.random.Generator) -> Ints:
        """Choose the rows that a resample must keep: one for each class."""
        order = rng.permutation(len(self))
        return order[np.unique(self.targets[order], return_index=True)[1]]

    @property
    def kinds(self) -> Array:
        """Something to sort the examples by, so that alike ones can be spread over folds."""
        return self.targets

    @property
    def is_varied(self) -> bool:
        """Whether there is anything to tell apart."""
        return bool(np.any(self.targets != self.targets[:1]))


class Model(ABC):
    """A fitted head. It never changes, so one thread may use it while another fits the next."""

    @abstractmethod
    def predict(self, features: Floats) -> Floats:
        """Return one row per item: class probabilities, or the outputs that another task's heads agree on."""

    @property
    def work(self) -> int:
        """The multiplications per item, or 0 unless `predict` is plain maths that is safe on threads and tensors."""
        return 0

    def doubt(self, pool: Pool, ids: Ints) -> Floats:
        """Say how much the model needs a label for each of these items, from 0 to 1."""
        return self.score_pool(pool, ids, scores.margin)

    def for_whole(self, pool: Pool, needs_doubt: bool = True) -> Model:
        """Return a model that is quicker at scoring every item of the pool, and gives 99.9% of the same labels.

        Unless the caller `needs_doubt`, what it says of its own certainty may be wrong.
        """
        return self

    def score_pool(self, pool: Pool, ids: Ints, score: Score) -> Array:
        """Apply `score` to the predictions for some items of the pool that the model was fitted on."""
        return self.score_features(pool, ids, score)

    def score_features(self, pool: Pool, ids: Ints, score: Score) -> Array:
        """Do what `score_pool` does, for any pool. Only one chunk of predictions is held at a time."""
        name = None if cluster_address() else device_for(len(ids) * self.work)
        if name:
            twin = rebuild(type(self), {key: to_device(array, name) for key, array in flatten(self).items()})
            if on_tensors := next((bare for known, bare in scores.UNCHECKED.items() if score is known), None):
                return pool.map_on(name, lambda rows: to_host(on_tensors(twin.predict(rows))), ids)
            return pool.map_on(name, lambda rows: score(to_host(twin.predict(rows))), ids)
        # A heavy model reads much of itself for each chunk, so it gets few and large ones.
        size = max(min(HEAVY_ROWS, len(ids)) // core_count() + 1, 1024) if self.work > HEAVY_WORK else 0
        return pool.map(lambda rows: score(self.predict(rows)), ids, threads=self.work > 0, size=size)


class Head(ABC):
    """A way to learn. It may keep its last fit as a warm start for the next.

    `offers` names what strategies may ask of its models: "probabilities", or a method such as "boundary_distance".
    """

    task = "classification"
    offers: tuple[str, ...] = ("probabilities",)

    @abstractmethod
    def fit(self, pool: Pool, examples: Examples) -> Model:
        """Learn from examples with at least two different labels."""

    def refit(self, pool: Pool, examples: Examples) -> Model:
        """Learn from a resample of the last fit's examples, leaving this head as it is."""
        return copy(self).fit(pool, examples)

    def unseen(self, pool: Pool, examples: Examples) -> Floats | None:
        """Predict each example as if it had not been told, if this head can do that with no further fits."""
        return None


@dataclass(frozen=True)
class Constant(Model):
    """A model that predicts the same for every item. It is used when all labels are alike."""

    row: Floats

    def predict(self, features: Floats) -> Floats:
        return np.tile(self.row, (len(features), 1))
