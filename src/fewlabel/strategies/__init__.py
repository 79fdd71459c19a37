"""Strategies pick the next items to label. To add one, write a file and name it in `STRATEGIES`."""

from collections.abc import Callable
from copy import deepcopy

from fewlabel import scores
from fewlabel.errors import FewlabelError
from fewlabel.strategies.auto import Auto
from fewlabel.strategies.badge import Badge
from fewlabel.strategies.base import Random, Round, Strategy
from fewlabel.strategies.boundary import Band, Bisection, DeepestLeaf, Distance
from fewlabel.strategies.committee import Committee, Dropout, any_disagreement, mean_divergence
from fewlabel.strategies.coreset import Coreset
from fewlabel.strategies.herding import Herding
from fewlabel.strategies.uncertainty import Uncertainty
from fewlabel.strategies.variance import Variance, VarianceReduction

__all__ = ["STRATEGIES", "Round", "Strategy", "make_strategy"]

STRATEGIES: dict[str, Callable[[], Strategy]] = {
    "auto": Auto,
    "random": Random,
    "entropy": lambda: Uncertainty(scores.entropy),
    "confidence": lambda: Uncertainty(scores.least_confidence),
    "margin": lambda: Uncertainty(scores.margin),
    "coreset": Coreset,
    "herding": Herding,
    "badge": Badge,
    "committee": Committee,
    "committee-kl": lambda: Committee(mean_divergence, needs="probabilities"),
    "committee-region": lambda: Committee(any_disagreement),
    "dropout": Dropout,
    "variance": Variance,
    "variance-reduction": VarianceReduction,
    "distance": Distance,
    "deepest-leaf": DeepestLeaf,
    "bisection": Bisection,
    "band": Band,
}


def make_strategy(strategy: object) -> Strategy:
    if isinstance(strategy, Strategy):
        return deepcopy(strategy)  # Learners must not share the work that a strategy keeps between rounds.
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]()
    if callable(strategy) and not isinstance(strategy, type):
        return Uncertainty(strategy)
    raise FewlabelError(f"Unknown strategy {strategy!r}. Use one of {', '.join(STRATEGIES)}, or a scoring function.")
