"""A test of whether a batch has more strange items than the project's own source would give."""

import math
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Array
from fewlabel.errors import counted
from fewlabel.novelty.reference import FALSE_ALARMS, Reference
from fewlabel.progress import log

RISK = 0.001
TOLERANCE = 0.02  # So many of a batch's items may be foreign, or else a huge batch would fail for a trifle.
LEVELS = (FALSE_ALARMS, 0.1, 0.3)  # The first finds a few very strange items, and the last many that are a little so.


class Drift(NamedTuple):
    items: int
    unfamiliar: int
    false_alarms: float  # The share that would be unfamiliar by chance, at most.
    excess: float  # If it has drifted, roughly the share of the items that are more unusual than chance explains.
    has_drifted: bool

    def finding(self) -> str:
        verb, share = "is" if self.unfamiliar == 1 else "are", self.unfamiliar / self.items
        marked = f"{self.unfamiliar:,} of {counted(self.items, 'item')} {verb} unfamiliar"
        lesser = " Of the others, many are a little unusual." if self.has_drifted and 2 * share < self.excess else ""
        return f"{marked} ({share:.1%}; about {self.false_alarms:.1%} would be by chance).{lesser}"

    def announce(self) -> None:
        if self.has_drifted:
            advice = "The model may be less accurate here. Add them to the project, and label what it asks."
            log.warning(f"This batch has drifted from the project's items: {self.finding()} {advice}")
        elif self.unfamiliar:
            log.info(f"{self.finding()} That does not show drift.")


def drift_in(judged: Array, reference: Reference) -> Drift:
    """Count the scores above some of the testers'. Without drift each count is beta-binomial, whatever the data.

    Copies add to a share, but are no further evidence for it.
    """
    scores, testers = judged["score"], len(reference.usual)
    distinct, chance, excess = len(np.unique(judged["hash"])), 1.0, 0.0
    for rank in map(reference.rank, LEVELS if testers and distinct else ()):
        share, usual = float(np.mean(scores > reference.usual[rank - 1])), rank / (testers + 1)
        beyond = round(distinct * (share - reference.limits.false_alarms - TOLERANCE))
        chance = min(chance, chance_of_at_least(beyond, distinct, rank, testers))
        excess = max(excess, (share - usual) / (1 - usual))
    marked = int(reference.is_unfamiliar(scores).sum())
    has_drifted = chance * len(LEVELS) <= RISK
    return Drift(len(scores), marked, reference.false_alarms, excess if has_drifted else 0.0, has_drifted)


def chance_of_at_least(count: int, new: int, rank: int, testers: int) -> float:
    """Give the chance that `count` or more of the `new` items beat the tester of this `rank`, if all are alike.

    Fewer than `rank` testers are then among the highest `count` + `rank` − 1 of all, which is a hypergeometric tail.
    """
    if count <= 0:
        return 1.0
    top = count + rank - 1
    ways = (_log_choose(testers, k) + _log_choose(new, top - k) for k in range(max(top - new, 0), rank))
    return sum(math.exp(one - _log_choose(testers + new, top)) for one in ways)


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
