"""MaxHerding (Bae, Noh and Sutherland, 2024): ask about the items that best represent the pool.

Each pick adds the most to Σᵢ max over taken s of exp(−‖xᵢ − xₛ‖²), on scaled features.
"""

import numpy as np

from fewlabel.arrays import Floats, Ints, squared_distances, squared_lengths
from fewlabel.pool.geometry import WORKING_SET
from fewlabel.strategies.base import Round, Strategy
from fewlabel.strategies.greedy import Gaps, lazy_greedy


class Herding(Strategy):
    def __init__(self) -> None:
        self._gaps = Gaps()
        self._pool: object = None

    def pick(self, round: Round, count: int) -> Ints:
        pool = round.pool
        if pool is not self._pool:
            self._pool, self._ids = pool, pool.sample(WORKING_SET)
            self._items = pool.scaling(pool.rows(self._ids))
            self._bounds = np.full(len(self._ids), np.inf, np.float32)
            self._cover: Floats = np.zeros(len(self._ids), np.float32)
        items, slots = self._items, np.flatnonzero(np.isin(self._ids, round.candidates))
        if not len(slots):
            return round.at_random(count)

        def gaps_to(ids: Ints) -> Floats:
            return np.asarray(squared_distances(items, pool.scaling(pool.rows(ids))).min(axis=1))

        cover = np.exp(-self._gaps.update(pool, len(items), round.taken, gaps_to))
        # Gains only fall as the cover grows, so last round's gains are this round's bounds.
        bounds = self._bounds + np.maximum(self._cover - cover, 0).sum()
        # A squared distance is ‖a‖² + ‖b‖² − 2 a·b, so the items' lengths need computing only once.
        lengths = squared_lengths(items)

        def kernel(some: Ints) -> Floats:
            exponents = (items @ (2 * items[slots[some]]).T).T - lengths
            exponents -= lengths[slots[some], None]
            return np.asarray(np.exp(np.clip(exponents, -60, 0, out=exponents), out=exponents))

        def gains(some: Ints) -> Floats:
            return np.asarray(np.maximum(kernel(some) - cover, 0).sum(axis=1))

        def take(pick: int) -> None:
            np.maximum(cover, kernel(np.array([pick]))[0], out=cover)

        open_bounds = bounds[slots]
        picks = lazy_greedy(open_bounds, min(count, len(slots)), gains, take)
        bounds[slots] = np.maximum(open_bounds, 0)
        self._bounds, self._cover = bounds, cover
        return self._ids[slots[picks]]
