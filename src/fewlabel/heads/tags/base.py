"""What the heads for several labels an item share.

Their models give two numbers for each label: its chance, and the threshold above which an item gets it. All the chances
come first.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, Mask, library, side_by_side
from fewlabel.heads.base import Examples, Model
from fewlabel.pool import Pool

THRESHOLD_STEPS = 4


class TagExamples(Examples):
    """The targets have a column for each label: 1, 0, or NaN where the answer says nothing about that label."""

    @property
    def class_count(self) -> int:
        return int(self.targets.shape[1])

    @property
    def is_varied(self) -> bool:
        return bool(((self.targets == 1).any(axis=0) & (self.targets == 0).any(axis=0)).any())

    def constant_output(self) -> Floats:
        return np.concatenate([(self.targets == 1).any(axis=0), np.full(self.class_count, 0.5)], dtype=np.float32)

    def renumbered(self) -> tuple[Self, Ints]:
        return self, np.arange(2 * self.class_count)

    def essential(self, rng: np.random.Generator) -> Ints:
        order = rng.permutation(len(self))
        return np.unique(
            order[np.r_[(self.targets[order] == 1).argmax(axis=0), (self.targets[order] == 0).argmax(axis=0)]]
        )

    @property
    def kinds(self) -> Ints:
        """Each example's rarest label."""
        is_given = self.targets == 1
        return np.asarray((is_given / np.maximum(is_given.sum(axis=0), 1)).argmax(axis=1))


@dataclass(frozen=True)
class TagModel(Model):
    thresholds: Floats

    def outputs(self, chances: Floats) -> Floats:
        return side_by_side(chances, library(chances).zeros_like(chances) + self.thresholds)

    def doubt(self, pool: Pool, ids: Ints) -> Floats:
        return doubts_about(chances_in(self.score_pool(pool, ids, np.asarray)), self.thresholds)


def chances_in(outputs: Floats) -> Floats:
    return outputs[:, : outputs.shape[1] // 2]


def thresholds_in(outputs: Floats) -> Floats:
    return outputs[:, outputs.shape[1] // 2 :]


def chosen_in(outputs: Floats) -> Mask:
    return chances_in(outputs) > thresholds_in(outputs)


def best_thresholds(chances: Floats) -> Floats:
    """Find the thresholds that give the pool the highest expected weighted sum of micro and macro F1.

    One more item raises an F1 score if its chance is above half of that score. Each label's threshold is the mean of
    those two halves, weighted by how far one item moves each score.
    """
    thresholds, expected = np.full(chances.shape[1], 0.25, np.float32), chances.sum(axis=0)
    for _ in range(THRESHOLD_STEPS):
        chosen = chances > thresholds
        hits, sizes = np.einsum("ij,ij->j", chances, chosen), chosen.sum(axis=0) + expected + 1e-9
        micro, macro = recipe.MICRO_WEIGHT / sizes.sum(), 1 / (len(sizes) * sizes)
        best = (micro * hits.sum() / sizes.sum() + macro * hits / sizes) / (micro + macro)
        thresholds = np.maximum(best, recipe.LOWEST_THRESHOLD).astype(np.float32)
    return thresholds


def doubts_about(chances: Floats, thresholds: Floats) -> Floats:
    """Say how close each item is to some thresholds, from 0 to 1. A rare label counts for more than a common one."""
    above, below = chances * (1 - thresholds), (1 - chances) * thresholds
    closeness = (above * below / (above + below) ** 2) ** 2
    doubts = closeness @ (chances.sum(axis=0) + 1) ** -recipe.RARITY_POWER
    return np.asarray((doubts / (doubts.max(initial=0) + 1e-20)) ** recipe.TAG_DOUBT_POWER)
