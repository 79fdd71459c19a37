"""What a strategy is: something that picks the next items to label."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel.arrays import Array, Ints, largest
from fewlabel.heads import Examples, Head, Model
from fewlabel.pool import Pool


@dataclass(frozen=True)
class Round:
    """All that a strategy may look at."""

    pool: Pool
    candidates: Ints  # The positions to pick from, ascending. No two are copies.
    taken: Ints  # The items that are labelled, handed out or set aside.
    examples: Examples
    head: Head
    model: Callable[[], Model | None]  # It fits on first use, and gives None until there are two different labels.
    rng: np.random.Generator

    def at_random(self, count: int) -> Ints:
        return self.rng.choice(self.candidates, count, replace=False)

    def shortlist(self, most: int) -> Ints:
        """All the candidates, or a random sample if they are too many."""
        return self.candidates if len(self.candidates) <= most else np.sort(self.at_random(most))

    def best(self, scores: Array, count: int) -> Ints:
        """The candidates with the highest scores. Ties are broken at random, since files are often sorted."""
        contenders = self.rng.permutation(np.flatnonzero(scores >= np.partition(scores, -count)[-count]))
        return np.asarray(self.candidates[contenders[largest(scores[contenders], count)]])


class Strategy(ABC):
    """Each learner has its own instance, which may keep work from one round for the next."""

    needs: str | None = None  # What the head must offer.
    partner = "softmax"  # The name of a head that offers it.

    @abstractmethod
    def pick(self, round: Round, count: int) -> Ints:
        """Pick from one to `count` different candidates, best first. The round has at least `count` candidates."""


class Informed(Strategy):
    """A strategy that asks a model, and picks at random until there is one."""

    def pick(self, round: Round, count: int) -> Ints:
        model = round.model()
        return self.pick_blind(round, count) if model is None else self.pick_with(model, round, count)

    def pick_blind(self, round: Round, count: int) -> Ints:
        return round.at_random(count)

    @abstractmethod
    def pick_with(self, model: Any, round: Round, count: int) -> Ints: ...


class Random(Strategy):
    def pick(self, round: Round, count: int) -> Ints:
        return round.at_random(count)
