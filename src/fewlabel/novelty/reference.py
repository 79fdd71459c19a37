"""A score for how strange an item is, and what that score is among a project's own items."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.novelty.discriminant import Discriminant
from fewlabel.novelty.limits import Limits
from fewlabel.novelty.surroundings import SAME, Surroundings
from fewlabel.pool import Pool
from fewlabel.pool.pool import row_hashes
from fewlabel.tables.encoding import Categories, Columns

FALSE_ALARMS = 0.02
FEWEST_TESTERS = 5
TAIL = 0.1  # This share of the testers shows how quickly higher scores get rarer.
LEAST_SPREAD = 0.02  # A sign that is the same for all testers must not make much of rounding.
LEAST_HALVING = 0.2
LEAST_TRUST = 0.01  # With none at all, the probabilities would no longer show which class is the likeliest.
SCORED_AT_ONCE = 5000
JUDGEMENT = np.dtype([("score", np.float32), ("hash", np.uint64)])


@dataclass(frozen=True)
class Reference:
    """A new item from the project's own source is as likely to rank anywhere among the testers (split conformal)."""

    surroundings: Surroundings
    hashes: Array  # Of the project's items, ascending.
    centres: Floats  # The median of each sign among the testers.
    spreads: Floats
    usual: Floats  # The testers' scores, the highest first.
    discriminant: Discriminant | None = None
    limits: Limits = field(default_factory=Limits, metadata={"stored": False})  # These are no arrays.

    @classmethod
    def fit(cls, surroundings: Surroundings, hashes: Array, chances: Floats | None = None) -> Self:
        """`chances` has the classes' probabilities for the `fitted` anchors, if there is a model with classes."""
        anchors, nothing = surroundings.anchors, np.zeros(0, np.float32)
        discriminant = None if chances is None else Discriminant.fit(anchors[surroundings.fitted], chances)
        draft = cls(surroundings, hashes, nothing, nothing, nothing, discriminant)
        if surroundings.testers < FEWEST_TESTERS:
            return draft
        signs, gaps = draft._signs(anchors[: surroundings.testers], surroundings.extents, skipped=1)
        centres, highs = np.quantile(signs, [0.5, 0.84], axis=0)  # A few very usual items must not widen a spread.
        draft = replace(draft, centres=centres, spreads=np.maximum(highs - centres, LEAST_SPREAD))
        return replace(draft, usual=-np.sort(-draft._scores(signs, gaps)))

    def judge(self, pool: Pool, ids: Ints) -> Array:
        """Give each item's `score`, which is 0 for a copy of one of the project's, and the `hash` of its features."""
        return pool.map(self._judge, ids, threads=True, size=SCORED_AT_ONCE)

    def with_limits(self, judged: Array, table: Columns, rows: Ints | slice = slice(None)) -> Array:
        """Make the items unfamiliar that are outside the limits. `judged` is for these `rows` of the `table`."""
        if not table:
            return judged
        judged, is_outside = judged.copy(), self.limits.outside(table)[rows]
        if not self.limits.is_whole:  # The project may have this very row.
            is_outside &= judged["score"] > 0
        judged["score"][is_outside] = np.maximum(judged["score"][is_outside], self._threshold + self._halving)
        # Wild numbers are clipped to equal features, yet their rows are no copies. The arcsinh fits any into float32.
        cells = np.column_stack([one.codes if isinstance(one, Categories) else one for one in table.values()])
        judged["hash"][is_outside] = row_hashes(np.arcsinh(cells[rows][is_outside]))
        return judged

    @property
    def false_alarms(self) -> float:
        """The share of new items from the project's own source that is marked, or a bound on it in a small project."""
        return min(max(FALSE_ALARMS, 1 / (len(self.usual) + 1)) + self.limits.false_alarms, 1)

    def is_unfamiliar(self, scores: Floats) -> Mask:
        return scores > self._threshold

    def trust(self, scores: Floats) -> Floats:
        """Give the weight of the model's opinion. It is a half at the mark, and falls as such scores get rarer."""
        halvings = np.clip(1 + (scores - self._threshold) / self._halving, 0, -math.log2(LEAST_TRUST))
        return np.where(scores > 0, 0.5**halvings, 1)

    def rank(self, share: float) -> int:
        """Find the place among the testers, from 1, that about this share of the project's own kind would beat."""
        return max(int(share * (len(self.usual) + 1)), 1)

    @property
    def _threshold(self) -> float:
        """If the testers are too few to show the wanted rate, their tail is extended to it."""
        if not len(self.usual):
            return 0.0
        lacking = max(-math.log2(FALSE_ALARMS * (len(self.usual) + 1)), 0)
        return float(self.usual[self.rank(FALSE_ALARMS) - 1]) + lacking * self._halving

    @property
    def _halving(self) -> float:
        """The step over which high scores get twice as rare, if their tail is exponential."""
        tail = self.usual[: max(self.rank(TAIL), FEWEST_TESTERS)]
        return max(math.log(2) * float((tail[:-1] - tail[-1]).mean()) if len(tail) else 0, LEAST_HALVING)

    def _judge(self, features: Floats) -> Array:
        judged = np.zeros(len(features), JUDGEMENT)
        hashes = judged["hash"] = row_hashes(features)
        if len(self.usual):
            is_copy = self.hashes[np.searchsorted(self.hashes, hashes) % len(self.hashes)] == hashes
            judged["score"] = np.where(is_copy, 0, self._scores(*self._signs(*self.surroundings.locate(features))))
        return judged

    def _signs(self, places: Floats, extents: Floats, skipped: int = 0) -> tuple[Floats, Floats]:
        remoteness, gaps = self.surroundings.remoteness(places, skipped)
        return np.column_stack(
            [remoteness, extents, *(self.discriminant.signs(places) if self.discriminant else ())]
        ), gaps

    def _scores(self, signs: Floats, gaps: Floats) -> Floats:
        """Another machine may round a copy's features differently, so a copy is also known by its place."""
        weights, allowances = np.array(recipe.SIGNS[: signs.shape[1]], np.float32).T
        excess = np.logaddexp(0, recipe.SIGN_SHARPNESS * ((signs - self.centres) / self.spreads - allowances))
        return np.where(gaps > SAME, excess @ weights, 0)
