"""A contest that finds the most accurate of several columns of predicted labels, from as few answers as possible.

Two candidates differ in accuracy only where they disagree, so only those items are asked. They come in one fixed random
order, which for each pair is then a random sample of its disagreements.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Ints
from fewlabel.trust.betting import Total
from fewlabel.trust.sample import Sample

UNANSWERED, NO_LABEL = -1, -2


class Verdict(NamedTuple):
    remaining: list[int]  # The candidates that are not shown to be worse than another, most promising first.
    done: bool  # Whether the first is the best, or within the tolerance of it.


def judge(predictions: Ints, answers: Ints, risk: float, tolerance: float) -> Verdict:
    """`predictions` has one row per candidate. Its columns, like `answers`, are in the order of asking.

    Any wrong verdict overrates some candidate against the truly best one, so the risk is split among the others only.
    """
    count, size = predictions.shape
    asked = int(np.flatnonzero(answers != UNANSWERED).max(initial=-1)) + 1
    right, each_risk = predictions[:, :asked] == answers[:asked], risk / (count - 1)
    beats, matches = np.zeros((count, count), bool), np.eye(count, dtype=bool)
    for a, b in permutations(range(count), 2):
        differ = predictions[a] != predictions[b]
        drawn, total = differ[:asked], int(differ.sum())
        matches[a, b] = total <= tolerance * size
        if total:
            # The loss is 0 if only a is right, 1 if only b is, and ½ if neither is. So a leads by total − 2 × the sum.
            losses = np.where(answers[:asked] == UNANSWERED, np.nan, (1 + right[b] - right[a]) / 2)[drawn]
            draws = Total(Sample.of_draws(np.ones(total), np.arange(len(losses)), ~np.isnan(losses)), losses)
            beats[a, b] = draws.rules_out_at_least(total / 2, each_risk)
            matches[a, b] |= draws.rules_out_at_least((total + tolerance * size) / 2 + 1e-9, each_risk)
    ranked = np.argsort(-right.sum(axis=1), kind="stable").tolist()
    remaining = [c for c in ranked if not beats[:, c].any()] or ranked[:1]
    safe = [c for c in remaining if matches[c, remaining].all()]
    return Verdict(list(dict.fromkeys(safe + remaining)), bool(safe))


def worth_asking(predictions: Ints, answers: Ints, verdict: Verdict) -> Ints:
    """The unanswered items on which the remaining candidates disagree, in order."""
    live = predictions[verdict.remaining]
    return np.flatnonzero((live != live[0]).any(axis=0) & (answers == UNANSWERED) & (not verdict.done))
