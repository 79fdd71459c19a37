"""Uncertainty sampling: ask about the items whose predictions score highest."""

from collections.abc import Callable
from dataclasses import dataclass

from fewlabel.arrays import Floats, Ints
from fewlabel.heads import Model
from fewlabel.strategies.base import Informed, Round


@dataclass
class Uncertainty(Informed):
    score: Callable[[Floats], Floats]
    needs = "probabilities"

    def pick_with(self, model: Model, round: Round, count: int) -> Ints:
        return round.best(model.score_pool(round.pool, round.candidates, self.score), count)
