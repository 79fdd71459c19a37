"""The classic strategies for several labels an item. Each treats a label as a choice between yes and no."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from fewlabel import scores
from fewlabel.arrays import Floats
from fewlabel.errors import FewlabelError
from fewlabel.heads.tags.base import chances_in, chosen_in
from fewlabel.strategies import STRATEGIES
from fewlabel.strategies.badge import Badge
from fewlabel.strategies.committee import Committee, mean_divergence, vote_entropy
from fewlabel.strategies.uncertainty import Uncertainty

UNCHANGED = ("auto", "random", "coreset", "herding")  # These look at no probabilities themselves.


def _pairs(chances: Floats) -> Floats:
    return np.stack([1 - chances, chances], axis=-1)


def entropy(outputs: Floats) -> Floats:
    return np.asarray(scores.entropy(_pairs(chances_in(outputs))).sum(axis=1))


def least_confidence(outputs: Floats) -> Floats:
    """1 − the chance of the likeliest set."""
    return np.asarray(1 - _pairs(chances_in(outputs)).max(axis=2).prod(axis=1))


def margin(outputs: Floats) -> Floats:
    """The margin score of the least certain label, since the two likeliest sets differ in just that one."""
    return np.asarray(1 - np.abs(2 * chances_in(outputs) - 1).min(axis=1))


def _summed(
    measure: Callable[[Iterable[Floats]], Floats], part: Callable[[Floats], Floats], members: Iterable[Floats]
) -> Floats:
    each = [part(outputs) for outputs in members]
    return np.asarray(measure(_pairs(one.ravel()) for one in each).reshape(each[0].shape).sum(axis=1))


def _votes(outputs: Floats) -> Floats:
    return chosen_in(outputs).astype(np.float32)


_vote_entropy = partial(_summed, vote_entropy, _votes)
ADAPTED: dict[str, Callable[[], object]] = {
    "entropy": lambda: Uncertainty(entropy),
    "confidence": lambda: Uncertainty(least_confidence),
    "margin": lambda: Uncertainty(margin),
    "badge": lambda: Badge(lambda outputs: chances_in(outputs) - _votes(outputs)),
    "committee": lambda: Committee(_vote_entropy),
    "committee-kl": lambda: Committee(partial(_summed, mean_divergence, chances_in)),
    "committee-region": lambda: Committee(lambda members: np.sign(_vote_entropy(members))),
}


def adapted(strategy: object) -> object:
    if isinstance(strategy, str) and strategy in STRATEGIES and strategy not in UNCHANGED:
        if strategy not in ADAPTED:
            offered = ", ".join([*UNCHANGED, *ADAPTED])
            raise FewlabelError(
                f"The strategy {strategy!r} does not apply to several labels an item. Use one of {offered}."
            )
        return ADAPTED[strategy]()
    if callable(strategy) and not isinstance(strategy, type):
        return lambda outputs: strategy(chances_in(outputs))
    return strategy
