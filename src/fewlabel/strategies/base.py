"""What a strategy is: something that picks the next items to label."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.heads import Examples, Head, Model
from fewlabel.pool import Pool


@dataclass(frozen=True)
class Round:
    """All that a strategy may look at."""

    pool: Pool
    candidates: Ints  # the positions to pick from, ascending; no two are copies
    taken: Ints  # labelled, handed out or set aside
    examples: Examples
    head: Head
    model: Callable[[], Model | None]  # fitted on first use; None until there is something to tell apart
    rng: np.random.Generator

    def at_random(self, count: int) -> Ints:
        return self.rng.choice(self.candidates, count, replace=False)


class Strategy(ABC):
    """Each learner has its own instance, which may keep work from one round for the next."""

    @abstractmethod
    def pick(self, round: Round, count: int) -> Ints:
        """Up to `count` different candidates, best first, and at least one. There are at least `count` candidates."""

    def objection(self, head: Head) -> str | None:
        """Why this strategy cannot work with `head`, and what would."""
        return None


class NeedsProbabilities(Strategy):
    def objection(self, head: Head) -> str | None:
        if head.has_probabilities:
            return None
        return "it needs class probabilities. Use head='softmax' with it, or strategy='coreset' with this head"


class Random(Strategy):
    def pick(self, round: Round, count: int) -> Ints:
        return round.at_random(count)
