"""Query by committee: ask where several plausible models disagree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlabel import scores
from fewlabel.arrays import Floats, Ints
from fewlabel.heads import Examples
from fewlabel.strategies.base import Informed, Round

PASSES = 16


def vote_entropy(predictions: Iterable[Floats]) -> Floats:
    votes = np.array([probabilities.argmax(axis=1) for probabilities in predictions])
    allies = (votes[:, None] == votes).mean(axis=1)  # For each vote, the share of votes that agree with it.
    return np.asarray(0 - np.log2(allies).mean(axis=0))


def mean_divergence(predictions: Iterable[Floats]) -> Floats:
    """The members' mean KL divergence from their consensus, in bits. It equals BALD's H(mean p) − mean H(p)."""
    total: Any = 0
    entropies = []
    for probabilities in predictions:
        total = total + probabilities
        entropies.append(scores.entropy(probabilities))
    return np.asarray(scores.entropy(total / len(entropies)) - np.mean(entropies, axis=0))


def any_disagreement(predictions: Iterable[Floats]) -> Floats:
    return np.asarray(vote_entropy(predictions) > 0, float)


@dataclass
class Committee(Informed):
    """Each member is the head fitted to a bootstrap sample of the examples."""

    measure: Callable[[Iterable[Floats]], Floats] = vote_entropy
    size: int = 5
    needs: str | None = None

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        members = [round.head.refit(round.pool, _resample(round.examples, round.rng)) for _ in range(self.size)]
        disagreement = round.pool.map(lambda rows: self.measure(m.predict(rows) for m in members), round.candidates)
        return round.best(disagreement, count)


def _resample(examples: Examples, rng: np.random.Generator) -> Examples:
    kept = examples.essential(rng)
    return examples[np.r_[kept, rng.integers(len(examples), size=len(examples) - len(kept))]]


class Dropout(Informed):
    """Monte Carlo dropout (Gal, Islam and Ghahramani, 2017), scored by BALD."""

    needs, partner = "passes", "network"

    def pick_with(self, model: Any, round: Round, count: int) -> Ints:
        seed = int(round.rng.integers(2**32))
        disagreement = round.pool.map(lambda rows: mean_divergence(model.passes(rows, seed, PASSES)), round.candidates)
        return round.best(disagreement, count)
