"""The default strategy: cover as much of the pool's uncertainty as possible with each label."""

import numpy as np

from fewlabel import recipe
from fewlabel.arrays import Array, Floats, Ints, Mask, largest, squared_distances
from fewlabel.pool.geometry import Geometry, geometry_of
from fewlabel.pool.locator import locate_items
from fewlabel.strategies.base import Round, Strategy
from fewlabel.strategies.greedy import Gaps

SCOUTED = 1000
CACHED_ROWS = 500  # The neighbours of so many items fit in a core's cache.


class Auto(Strategy):
    """Greedily maximise uⱼ^a Σᵢ uᵢ^b max(k(i, j) − cᵢ, 0), with u the margin score and cᵢ the cover that i has."""

    def __init__(self) -> None:
        self._gaps = Gaps()
        self._kernel: tuple[Geometry, float, Floats, Floats] | None = None

    def pick(self, round: Round, count: int) -> Ints:
        geometry = geometry_of(round.pool)
        is_open = np.isin(geometry.ids, round.candidates, kind="table")
        scouts = 0 if is_open.any() else count
        if 0 < is_open.sum() < len(round.candidates):
            scouts = int(round.rng.binomial(count, recipe.SCOUT_SHARE))
        covering = self._cover(round, geometry, is_open, count - scouts) if count > scouts else geometry.ids[:0]
        return np.concatenate([covering, _scout(round, geometry, scouts)]) if scouts else covering

    def _cover(self, round: Round, geometry: Geometry, is_open: Mask, count: int) -> Ints:
        doubt = _doubt(round, geometry)
        need, appeal = doubt**recipe.COVERED_POWER, np.where(is_open, doubt**recipe.OWN_POWER, 0)

        clusters = recipe.CLUSTERS_PER_CLASS * max(round.examples.class_count, 2)
        bandwidth = max(float(geometry.reach[len(geometry.ids) // clusters]), 1e-3)
        kernel, floor = self._kernel_on(geometry, bandwidth)
        gaps = self._gaps_to_taken(round, geometry)
        cover = np.maximum(np.exp(gaps / -bandwidth) - floor, 0)
        cover *= recipe.LASTING_COVER

        def gains(rows: Ints | slice) -> Array:
            lift = kernel[rows] - cover[rows, None]
            np.maximum(lift, 0, out=lift)
            lift *= need[rows, None]
            return np.bincount(geometry.neighbours[rows].ravel(), lift.ravel(), len(cover))

        gain, picks = np.zeros(len(cover)), list[int]()
        for start in range(0, len(cover), CACHED_ROWS):
            gain += gains(slice(start, start + CACHED_ROWS))
        pool, early = round.pool, recipe.EARLY_ITEMS - len(round.taken)
        one_class = len(round.examples) > 0 and not round.examples.is_varied
        items = pool.scaling(pool.rows(geometry.ids if early > 0 else geometry.ids[:0]))
        for turn in range(min(count, int(is_open.sum()))):
            eligible, merit = is_open, (gain + 1e-9) * appeal
            if turn < early:
                eligible = _cut_off(items, pool.scaling(pool.rows(np.r_[round.taken, geometry.ids[picks]])), is_open)
            if one_class or len(round.taken) + turn < recipe.FIRST_ITEMS:  # Distance helps to find a new class.
                gaps = np.minimum(gaps, (2 - 2 * geometry.joint[picks[-1:]] @ geometry.joint.T).min(axis=0, initial=4))
                merit *= np.maximum(gaps, 1e-3) ** recipe.FIRST_SPREAD
            best = int(np.where(eligible, merit, -np.inf).argmax())
            picks.append(best)
            is_open[best] = False
            rows, columns = np.divmod(np.flatnonzero(geometry.neighbours.ravel() == best), kernel.shape[1])
            gain -= gains(rows)
            cover[rows] = np.maximum(cover[rows], kernel[rows, columns])
            gain += gains(rows)
        return geometry.ids[picks]

    def _kernel_on(self, geometry: Geometry, bandwidth: float) -> tuple[Floats, Floats]:
        """Give the kernel on each item's neighbours less that on its farthest, and the latter. They seldom change."""
        if self._kernel is None or self._kernel[0] is not geometry or self._kernel[1] != bandwidth:
            kernel = np.exp(geometry.distances / -bandwidth)
            self._kernel = geometry, bandwidth, kernel - kernel[:, -1:], kernel[:, -1].copy()
        return self._kernel[2:]

    def _gaps_to_taken(self, round: Round, geometry: Geometry) -> Floats:
        def gaps_to(ids: Ints) -> Floats:
            joint = locate_items(round.pool, ids, round.pool.rows(ids)).joint
            return np.asarray(2 - 2 * (joint @ geometry.joint.T).max(axis=0))

        return np.maximum(self._gaps.update(geometry, len(geometry.ids), round.taken, gaps_to), 0)


def _scout(round: Round, geometry: Geometry, count: int) -> Ints:
    """Pick the most doubtful of a fresh sample from outside the working set, so that every item can be reached."""
    sample = round.shortlist(SCOUTED + count + len(geometry.ids))  # The whole working set may be among them.
    sample = round.rng.permutation(np.setdiff1d(sample, geometry.ids))[: SCOUTED + count]
    if not len(sample) or "probabilities" not in round.head.offers or not (model := round.model()):
        return sample[:count]
    return sample[largest(model.doubt(round.pool, sample), count)]


def _cut_off(items: Floats, taken: Floats, is_open: Mask) -> Mask:
    """Mark the open items that a wide empty stretch parts from all taken items, or all open items if there are none.

    The kernel sees only near neighbours, so by itself it may pick twice from a large cluster before a distant one.
    """
    if not len(taken):
        return is_open
    gaps = np.maximum(squared_distances(items, taken).min(axis=1), 1e-4)
    ordered = np.sort(gaps)
    jumps = np.flatnonzero(ordered[1:] > recipe.WIDE_STRETCH**2 * ordered[:-1])
    beyond = is_open & (gaps > ordered[jumps[-1]]) if len(jumps) else is_open
    return beyond if beyond.any() else is_open


def _doubt(round: Round, geometry: Geometry) -> Floats:
    model = round.model() if "probabilities" in round.head.offers else None
    if model is None:
        return np.ones(len(geometry.ids), np.float32)
    return np.asarray(np.maximum(model.doubt(round.pool, geometry.ids), 1e-6), np.float32)
