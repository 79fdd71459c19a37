"""Uncertainty sampling: ask about the items whose predictions score highest."""

from collections.abc import Callable
from dataclasses import dataclass

from fewlabel.arrays import Floats, Ints, largest
from fewlabel.strategies.base import NeedsProbabilities, Round


@dataclass
class Uncertainty(NeedsProbabilities):
    score: Callable[[Floats], Floats]

    def pick(self, round: Round, count: int) -> Ints:
        if (model := round.model()) is None:
            return round.at_random(count)
        return round.candidates[largest(model.score_pool(round.pool, round.candidates, self.score), count)]
