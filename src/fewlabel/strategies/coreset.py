"""Greedy k-centres (Sener and Savarese, 2018): ask about the item farthest from all that are taken."""

import numpy as np

from fewlabel.arrays import Floats, Ints, squared_distances
from fewlabel.strategies.base import Round, Strategy
from fewlabel.strategies.greedy import Gaps, lazy_greedy


class Coreset(Strategy):
    def __init__(self) -> None:
        self._gaps = Gaps()

    def pick(self, round: Round, count: int) -> Ints:
        if not len(round.taken):
            return round.at_random(1)
        pool, picks = round.pool, list[int]()

        def gaps_between(rows: Floats, centres: Floats) -> Floats:
            return np.asarray(squared_distances(centres, pool.scaling(rows)).min(axis=0, initial=np.inf))

        def gaps_to(ids: Ints) -> Floats:
            centres = pool.scaling(pool.rows(ids))
            return pool.map(lambda rows: gaps_between(rows, centres), threads=True)

        gaps = self._gaps.update(pool, len(pool), round.taken, gaps_to)[round.candidates]

        def gains(some: Ints) -> Floats:
            centres = pool.scaling(pool.rows(round.candidates[picks]))
            return np.minimum(gaps[some], gaps_between(pool.rows(round.candidates[some]), centres))

        return round.candidates[lazy_greedy(gaps, count, gains, picks.append)]
