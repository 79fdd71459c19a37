"""What the unlabelled items say about the shape of the data. It is computed once per pool, on a working set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import BLOCK_ROWS, Floats, Ints, in_blocks, largest, library, side_by_side, unit
from fewlabel.pool import graph
from fewlabel.pool.basis import Basis
from fewlabel.pool.blocks import slices
from fewlabel.pool.cells import ROUGH_CELLS, Cells, centres_of, roughly_nearest
from fewlabel.pool.neighbours import nearest
from fewlabel.pool.pool import Pool
from fewlabel.pool.scaling import Scaling
from fewlabel.records import flatten, rebuild

WORKING_SET = 16_000
UNUSUAL_SHARE = 1 / 16
SCANNED = 12  # The search for unusual items covers this many times the size of the working set.
SUSPECTS = 10  # This many items get a close look for each unusual item that is kept.
WHITENING_SAMPLE = 4000
COVER_NEIGHBOURS = 128
# In a larger pool, a search covers the first share of the working set. The graph's links need the second.
SEARCHED = (0.1, 0.2)
CELLS, SHORTLIST_SHARE = 256, 0.05  # These serve the items outside the working set.
BLEND_ROWS = 64  # The places of this many rows' neighbours fit in a core's cache.
Search = Callable[[Floats, Floats, int], tuple[Ints, Floats]]


class Coordinates(NamedTuple):
    plain: Floats  # The item by itself.
    joint: Floats  # The whitened item beside its place in the graph.


@dataclass(frozen=True)
class Embedding:
    """The map from any item to its coordinates. A new item takes its place in the graph from its nearest anchors."""

    basis: Basis
    whitening: Floats
    anchors: Floats  # The whitened working set.
    places: Floats  # The working set's spectral coordinates.
    mean_place: Floats
    cells: Cells | None = None

    @property
    def work(self) -> int:
        """The rough number of multiplications per item."""
        searched = self.cells.shortlists.shape[1] if self.cells else len(self.anchors)
        return int(self.whitening.size + searched * self.anchors.shape[1])

    def __call__(self, features: Floats) -> Coordinates:
        """The search is quickest for many items at once, and the steps around it for few."""
        plain, whitened = in_blocks(self._whitened, features)
        links = _link(whitened, self.anchors, self.cells.nearest if self.cells else nearest)
        return Coordinates(plain, *in_blocks(self._joint, whitened, *links))

    def _whitened(self, features: Floats) -> tuple[Floats, Floats]:
        direction, plain = self.basis(features)
        return plain, unit(direction @ self.whitening)

    def _joint(self, whitened: Floats, neighbours: Ints, weights: Floats) -> tuple[Floats]:
        return (_join(whitened, _blend(neighbours, weights, self.places) - self.mean_place),)


@dataclass(frozen=True)
class Geometry:
    ids: Ints  # The working set's positions in the pool, ascending.
    embedding: Embedding
    plain: Floats
    joint: Floats
    neighbours: Ints  # Each item's nearest items in the joint coordinates, itself included.
    distances: Floats  # The squared distances to those neighbours.
    reach: Floats  # The typical squared distance to the k-th neighbour, for every k.
    # The coordinates of examples from outside the working set, by the hash of their features.
    remembered: dict[int, tuple[Floats, Floats]] = field(default_factory=dict, metadata={"stored": False})

    def slots(self, pool: Pool, ids: Ints) -> Ints:
        """Find items, or copies of them, in the working set. An item outside it gets −1."""
        wanted = np.where(ids < 0, -1, pool.original[ids])
        slots = np.minimum(np.searchsorted(self.ids, wanted), len(self.ids) - 1)
        return np.where(self.ids[slots] == wanted, slots, -1)


_geometries: WeakKeyDictionary[Pool, Geometry] = WeakKeyDictionary()


def geometry_of(pool: Pool) -> Geometry:
    if pool not in _geometries:
        _geometries[pool] = rebuild(Geometry, pool.cache.get("geometry", lambda: flatten(_survey(pool))))
    return _geometries[pool]


def _survey(pool: Pool) -> Geometry:
    ids = _working_set(pool)
    is_whole = len(ids) == pool.distinct.sum()
    search, careful_search = (nearest if is_whole else partial(roughly_nearest, share=share) for share in SEARCHED)
    features = pool.rows(ids)
    basis = Basis.fit(_without_table(pool), features, is_joined=bool(pool.blocks))
    direction, plain = basis(features)
    whitening = _whitening(direction, search)
    anchors = unit(direction @ whitening)
    linked, weights = _link(anchors, anchors, careful_search)
    others = np.where(linked == np.arange(len(ids))[:, None], 0, weights)
    values, vectors = graph.spectrum(graph.links(linked, others, len(ids)), min(recipe.EIGENVECTORS, len(ids) // 4 + 1))
    places = unit(vectors * (1 - recipe.DIFFUSION * values) ** -recipe.SPECTRAL_POWER)
    blended = _blend(linked, weights, places)
    joint = _join(anchors, blended - blended.mean(axis=0))
    neighbours, similarities = search(joint, joint, COVER_NEIGHBOURS)
    reach = np.median(np.sort(2 - 2 * joint[_spread(len(ids), 200)] @ joint.T, axis=1), axis=0)
    cells, length = None, max(int(SHORTLIST_SHARE * len(ids)), neighbours.shape[1])
    if pool.distinct.sum() > 2 * WORKING_SET:
        cells = Cells.fit(anchors, centres_of(anchors, CELLS), length, neighbours)
    embedding = Embedding(basis, whitening, anchors, places, blended.mean(axis=0), cells)
    return Geometry(ids, embedding, plain, joint, neighbours, np.maximum(2 - 2 * similarities, 0), reach)


def _without_table(pool: Pool) -> Scaling:
    """Columns beside a text or a picture are often noise, so they have no say in which items are neighbours."""
    factor, shares = pool.scaling.factor.copy(), [block.share for block in pool.blocks]
    for block, part in zip(pool.blocks, slices(pool.blocks), strict=True):
        if block.is_table:
            factor[part] = 0
            factor /= (1 - block.share / sum(shares)) ** 0.5
    return Scaling(pool.scaling.mean, factor)


def _working_set(pool: Pool) -> Ints:
    """Take all items or, if they are too many, a random sample plus the items least like it, to catch rare classes."""
    if len(scanned := pool.sample(SCANNED * WORKING_SET)) <= WORKING_SET:
        return scanned
    unusual_count = int(UNUSUAL_SHARE * WORKING_SET)
    usual, scaling = pool.sample(WORKING_SET - unusual_count), pool.scaling
    others, known = np.setdiff1d(scanned, usual), unit(scaling(pool.rows(usual)))
    # The centres of a few clusters cheaply rule out most items, and the whole sample judges the rest.
    centres = centres_of(known, ROUGH_CELLS)
    likeness = pool.map(
        lambda rows: (centres @ unit(scaling(rows)).T).max(axis=0), others, threads=True, size=BLOCK_ROWS
    )
    suspects = np.sort(others[largest(-likeness, SUSPECTS * unusual_count)])
    _, likeness = roughly_nearest(unit(scaling(pool.rows(suspects))), known, 1, SEARCHED[0])
    return np.union1d(usual, suspects[largest(-likeness[:, 0], unusual_count)])


def _whitening(rows: Floats, search: Search) -> Floats:
    """The map that shrinks the directions in which near neighbours differ, since those seldom decide a class."""
    some = rows[_spread(len(rows), WHITENING_SAMPLE)]
    neighbours, _ = search(some, rows, recipe.WHITENING_NEIGHBOURS + 1)
    scatter = np.zeros((rows.shape[1],) * 2, np.float32)
    for column in neighbours.T[1:]:
        steps = some - rows[column]
        scatter += steps.T @ steps
    values, vectors = np.linalg.eigh(scatter)
    return np.asarray(vectors / np.sqrt(np.maximum(values, 0) + max(recipe.WHITENING_FLOOR * values.mean(), 1e-12)))


def _link(whitened: Floats, anchors: Floats, search: Search) -> tuple[Ints, Floats]:
    neighbours, similarities = search(whitened, anchors, min(recipe.GRAPH_NEIGHBOURS, len(anchors) // 12 + 2) + 1)
    distances = (1 - similarities).clip(min=0)
    return neighbours, library(distances).exp(-recipe.LINK_DECAY * distances / distances[:, -1:].clip(min=1e-6))


def _blend(neighbours: Ints, weights: Floats, places: Floats) -> Floats:
    total = library(places).empty((len(neighbours), places.shape[1]), dtype=places.dtype, device=places.device)
    step = BLEND_ROWS if isinstance(places, np.ndarray) else max(len(neighbours), 1)
    for start in range(0, len(neighbours), step):
        rows = slice(start, start + step)
        total[rows] = (weights[rows, None] @ places[neighbours[rows]])[:, 0]
    return unit(total)


def _join(whitened: Floats, place: Floats) -> Floats:
    return unit(side_by_side(whitened, recipe.GRAPH_WEIGHT * place))


def _spread(total: int, count: int) -> Ints:
    return np.random.default_rng(0).permutation(total)[:count]
