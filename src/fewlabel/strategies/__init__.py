"""Strategies pick the next items to label. To add one, write a file and name it in `STRATEGIES`."""

from collections.abc import Callable
from copy import deepcopy

from fewlabel import scores
from fewlabel.errors import FewlabelError
from fewlabel.heads import HEADS, Head, Task, make_head
from fewlabel.strategies.auto import Auto
from fewlabel.strategies.badge import Badge
from fewlabel.strategies.base import Random, Round, Strategy
from fewlabel.strategies.boundary import Band, Bisection, DeepestLeaf, Distance
from fewlabel.strategies.committee import Committee, Dropout, any_disagreement, mean_divergence
from fewlabel.strategies.coreset import Coreset
from fewlabel.strategies.herding import Herding
from fewlabel.strategies.uncertainty import Uncertainty
from fewlabel.strategies.variance import Variance, VarianceReduction

__all__ = ["STRATEGIES", "Round", "Strategy", "make_method"]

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


def make_method(head: object, strategy: object, task: Task, seed: int = 0) -> tuple[Head, Strategy]:
    """A head and a strategy that work together. The head "auto" gives way to one that the strategy needs."""
    made_head = make_head(head, task, seed)
    if strategy == "auto" and task == "regression":
        strategy = "variance-reduction" if "variance" in made_head.offers else "herding"
    made = _make_strategy(strategy)
    if made.needs is None or made.needs in made_head.offers:
        return made_head, made
    if head == "auto" and made.partner in HEADS[task]:
        return make_head(made.partner, task, seed), made
    pair = "head='gp' with strategy='variance'" if task == "regression" else f"head={made.partner!r} with it"
    raise FewlabelError(
        f"The strategy {strategy!r} needs a head with {made.needs.replace('_', ' ')}, and this one has none. "
        f"Use {pair}, or strategy='auto' with this head."
    )


def _make_strategy(strategy: object) -> Strategy:
    if isinstance(strategy, Strategy):
        return deepcopy(strategy)  # learners must not share work between rounds
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]()
    if callable(strategy) and not isinstance(strategy, type):
        return Uncertainty(strategy)
    raise FewlabelError(f"Unknown strategy {strategy!r}. Use one of {', '.join(STRATEGIES)}, or a scoring function.")
