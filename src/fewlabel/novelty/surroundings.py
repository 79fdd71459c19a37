"""How far an item is from the nearest of a project's items. It takes no labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Floats, Ints, side_by_side, squared_lengths, unit
from fewlabel.pool import Pool, Scaling
from fewlabel.pool.blocks import Block, joined_scaling
from fewlabel.pool.cells import Cells
from fewlabel.pool.neighbours import nearest

MOST_ANCHORS = 16_000
MOST_TESTERS = 2000
FITTED_ITEMS, WHITENING_SAMPLE = 4000, 1500
SEARCHED_WHOLE = 3000  # Among more anchors than this, an item looks only at a shortlist.
SEARCHED_SHARE = 0.1
SAME = 1e-5  # Under this cosine distance, rounding decides which of two items is nearer.


@dataclass(frozen=True)
class Surroundings:
    """The anchors are some of the project's items. The first of them are testers, and the maps are fitted to others.

    A tester that is kept from finding itself is thus measured just as a new item is.
    """

    scaling: Scaling
    whitening: Floats
    stored: Floats  # The anchors, in half precision.
    spacings: Floats  # The logarithm of how far apart the items are around each anchor.
    extents: Floats  # Those of the testers.
    cells: Cells | None = None

    @classmethod
    def fit(cls, pool: Pool, ids: Ints) -> Surroundings:
        """The `ids` are those of distinct items, in random order."""
        testers = min(len(ids) // 2, MOST_TESTERS)
        scaling = _scaling(pool.rows(ids[testers:][:FITTED_ITEMS]), pool.blocks)
        directions = pool.map(partial(_directions, scaling), ids)
        whitening = _whitening(directions[testers:][:FITTED_ITEMS])
        anchors, extents = _located(directions, whitening)
        # Shortlists that were made of the anchors' own neighbours would suit the testers better than new items.
        cells = Cells.rough(anchors, SEARCHED_SHARE) if len(anchors) > SEARCHED_WHOLE else None
        draft = cls(scaling, whitening, anchors.astype(np.float16), np.zeros(0, np.float32), extents[:testers], cells)
        return replace(draft, spacings=np.log(draft.nearest(draft.anchors, recipe.SPACING_NEIGHBOURS + 1)[1][:, -1]))

    @cached_property
    def anchors(self) -> Floats:
        return unit(self.stored.astype(np.float32))

    @property
    def testers(self) -> int:
        return len(self.extents)

    @property
    def fitted(self) -> slice:
        """The anchors that a map may be fitted to."""
        return slice(self.testers, self.testers + FITTED_ITEMS)

    def place(self, features: Floats) -> Floats:
        return self.locate(features)[0]

    def locate(self, features: Floats) -> tuple[Floats, Floats]:
        """Give each item's place, which has unit length, and its extent: the log of its distance from the mean.

        Places tell a new class from the known ones. But an item from another domain is about as like the anchors in
        direction as they are like each other, and only its extent shows it.
        """
        return _located(_directions(self.scaling, features), self.whitening)

    def nearest(self, places: Floats, count: int) -> tuple[Ints, Floats]:
        """Find the nearest anchors, and their cosine distances."""
        search = self.cells.nearest if self.cells else nearest
        neighbours, similarities = search(places, self.anchors, count)
        return neighbours, np.maximum(1 - similarities, SAME)

    def remoteness(self, places: Floats, skipped: int = 0) -> tuple[Floats, Floats]:
        """Give each item's log distance, on the scale of its surroundings, and its distance to the nearest anchor.

        The nearest `skipped` anchors do not count.
        """
        neighbours, distances = self.nearest(places, recipe.SPACING_NEIGHBOURS + skipped)
        neighbours, distances = neighbours[:, skipped:], distances[:, skipped:]
        own = np.log(distances[:, : recipe.NOVELTY_NEIGHBOURS]).mean(axis=1)
        return own - recipe.SPACING_POWER * self.spacings[neighbours].mean(axis=1), distances[:, 0]


def _scaling(sample: Floats, blocks: Sequence[Block]) -> Scaling:
    """Leave out columns beside a text, which `Limits` judges, and the view of words, which cannot see a new word."""
    if blocks:
        kept = [block._replace(share=0) if block.is_table or block.is_sparse else block for block in blocks]
        scaling = joined_scaling(kept, sample)
    else:
        scaling = Scaling.fit(sample)
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), sample.shape[1])
    return Scaling(scaling.mean, scaling.factor * signs)


def _directions(scaling: Scaling, features: Floats) -> Floats:
    """Wide features are folded: with the scaling's random signs, a sum of stretches keeps distances (a count sketch).

    Principal components would drop just the directions that the project lacks.
    """
    scaled, width = scaling(features), recipe.NOVELTY_WIDTH
    for start in range(width, scaled.shape[1], width):
        stretch = scaled[:, start : start + width]
        scaled[:, : stretch.shape[1]] += stretch
    return unit(side_by_side(scaled[:, :width], np.full_like(scaled[:, :1], recipe.SPHERE_HEIGHT)))


def _located(directions: Floats, whitening: Floats) -> tuple[Floats, Floats]:
    """The constant coordinate says by how much an item was shrunk."""
    whitened = directions @ whitening
    return unit(whitened), np.log(np.sqrt(squared_lengths(whitened)) / np.maximum(directions[:, -1], 1e-12) + 1e-12)


def _whitening(rows: Floats) -> Floats:
    """The map that shrinks the directions in which near neighbours differ."""
    some = rows[:WHITENING_SAMPLE]
    neighbours, _ = nearest(some, rows, recipe.NOVELTY_WHITENING_NEIGHBOURS + 1)
    steps = (some[:, None] - rows[neighbours]).reshape(-1, rows.shape[1])
    return whitening_of(steps.T @ steps, recipe.NOVELTY_WHITENING_FLOOR)


def whitening_of(scatter: Floats, floor: float) -> Floats:
    """The map that evens out this scatter, after `floor` times its typical variance is added in all directions.

    Each variance counts by its size. If texts follow a few templates, a plain mean would make much of any new comma.
    """
    values, vectors = np.linalg.eigh(scatter.astype(float))
    values = np.maximum(values, 1e-12)
    return np.asarray(vectors / np.sqrt(values + floor * np.average(values, weights=values)), np.float32)
