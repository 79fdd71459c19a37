"""A bound on how many relevant items a set holds. It holds whenever one stops, and however good the ranking is.

Items leave the set as even draws, or as picks that are chosen in any way. As in `betting`, gamblers bet on the draws
against each possible total. Each believes that the truth is a certain share of that total, so its wealth is the
likelihood ratio of Wald's test between the two. Most of the money is with the one whose share is the recall to prove,
which makes the proof nearly as short as a test of a fixed size.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from fewlabel.arrays import Array, Floats, Mask
from fewlabel.trust.audit import RISK

LOWER_RECALLS = (0.15, 0.5, 0.8)  # These gamblers give the recall that is proven for someone who stops early.
BOLDNESS = (1.0, 0.5)  # These expect the total to fall short by this share of what the recall to prove allows.
MONEY = np.array([0.02, 0.01, 0.01, 0.91, 0.05])


def fewest_missed(found: float, recall: float) -> int:
    """Return the fewest missed items that would put the recall under its aim."""
    return math.floor(found * (1 - recall) / recall + 1e-9) + 1


def share_to_draw(missed: int, finds: float = 0) -> float:
    """Forecast the share of the unread items that it takes to rule out so many `missed`, if the draws have `finds`."""
    orders = math.lgamma(missed + finds + 1) - math.lgamma(missed + 1) - math.lgamma(finds + 1)
    return -math.expm1(-(orders - math.log(RISK * MONEY[len(LOWER_RECALLS)])) / missed)


@dataclass(frozen=True)
class Tally:
    size: int
    relevant: Floats  # For each item that has left, in order: 1, 0, or NaN for a draw that has no answer.
    is_drawn: Mask
    aims: Floats  # For each draw, the recall that was to be proven when it went out.

    @cached_property
    def found(self) -> int:
        return int(np.nansum(self.relevant))

    @cached_property
    def unread(self) -> int:
        return self.size - int((~np.isnan(self.relevant)).sum())

    @cached_property
    def start(self) -> int:
        """Where the bets begin. If more items were found than they had allowed, they failed, and begin again there."""
        start, finds = 0, np.flatnonzero(self.relevant == 1)
        while len(finds) and self._rules_out(self.found, start):
            first_too_many = bisect_left(range(1, len(finds) + 1), True, key=partial(self._rules_out, start=start))
            start = max(int(finds[first_too_many]), start) + 1
        return start

    @cached_property
    def most(self) -> int:
        """The most relevant items that the set may hold, with 95% confidence."""
        totals = range(self.found + 1, self.found + self.unread + 1)
        most = self.found + bisect_left(
            totals, True, key=lambda total: self._rules_out(total, self.start, is_wary=True)
        )
        while most > self.found and self._rules_out(most, self.start):
            most -= 1
        # To find the last item that a bound allowed is no sign that there are no more.
        last_find = int(np.flatnonzero(self.relevant == 1).max(initial=0))
        is_used_up = most == self.found and self._rules_out(most + 1, self.start, end=last_find)
        return most + bool(is_used_up and self.unread)

    def proves(self, recall: float) -> bool:
        total = self.found + fewest_missed(self.found, recall)
        return total > self.found + self.unread or (self._rules_out(total, self.start) and self.most < total)

    def draws_left(self, recall: float) -> int:
        """Forecast the draws that the proof still takes, if none of them is relevant."""
        missed = fewest_missed(self.found, recall)
        hoped = Tally(self.size, np.nan_to_num(self.relevant), self.is_drawn, self.aims)
        wealth, left = hoped._wealth(self.found + missed, self.start)[:, -1], self.size - len(self.relevant)
        bets = np.minimum(_shortfalls(self.found + missed, np.array([recall]))[:, 0], missed)

        def is_enough(draws: int) -> bool:
            growth = np.minimum(-bets * math.log1p(-draws / (left + 1)), 50)
            return bool(wealth @ np.exp(growth) >= 1 / RISK)

        return bisect_left(range(left), True, key=is_enough)

    def _rules_out(self, total: int, start: int = 0, end: int | None = None, is_wary: bool = False) -> bool:
        """Say whether the bets between these places in the order were ever rich enough."""
        wealth = self._wealth(total, start, is_wary)[:, : int(self.is_drawn[:end].sum()) + 1]
        return bool(wealth.sum(axis=0).max() >= 1 / RISK)

    def _wealth(self, total: int, start: int = 0, is_wary: bool = False) -> Floats:
        """Follow each gambler's wealth over the draws. `is_wary` gives a lower bound that rises with the total."""
        is_find, before, left = self._draws
        missing, shortfalls = np.maximum(total - before, 0), _shortfalls(total, self.aims)
        growth = np.zeros((len(MONEY), len(left) + 1))
        growth[:, 1:] = np.log1p(np.minimum(shortfalls, missing) / np.maximum(left - missing, 1e-9))
        lost = (1 - _recalls(self.aims[is_find])) * total + 1 if is_wary else shortfalls[:, is_find]
        kept = 1 - lost / np.maximum(missing[is_find], 1e-9)
        growth[:, 1:][:, is_find] = np.log(kept, out=np.full(kept.shape, -np.inf), where=kept > 0)
        growth[:, : int(self.is_drawn[:start].sum()) + 1] = 0
        return np.asarray(MONEY[:, None] * np.exp(np.minimum(np.cumsum(growth, axis=1), 50)))

    @cached_property
    def _draws(self) -> tuple[Mask, Array, Array]:
        """Return whether each draw is a find, the finds before it, and the items left. No answer counts as a find."""
        finds = np.nan_to_num(self.relevant, nan=1)
        before, left = np.cumsum(finds) - finds, self.size - np.arange(len(finds))
        return finds[self.is_drawn] > 0, before[self.is_drawn], left[self.is_drawn]


def _recalls(aims: Floats) -> Floats:
    return np.vstack([np.outer(LOWER_RECALLS, np.ones(len(aims))), 1 - np.outer(BOLDNESS, 1 - aims)])


def _shortfalls(total: int, aims: Floats) -> Floats:
    """Say by how many items each gambler believes that the truth is under `total`."""
    return np.asarray(np.floor((1 - _recalls(aims)) * total + 1e-9) + 1)
