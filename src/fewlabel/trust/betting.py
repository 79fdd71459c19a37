"""Bounds on the number of errors in a set, from a weighted random sample, that hold whenever one stops.

Against each possible number of errors, a gambler bets on every draw at fair odds. If that number is the true one,
the chance that their wealth ever reaches 1 / risk is at most the risk (Ville's inequality), so a number against which
they get that rich is ruled out. This is the method of Waudby-Smith and Ramdas, with unequal weights.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from fewlabel.arrays import Floats, Mask

# Shares of the wealth to stake. One gambler plays each, and their wealth is averaged.
BOLD_STAKES = (0.25, 0.5, 0.75, 0.97)  # for showing that errors are rare
ALL_STAKES = (0.04, 0.1, 0.25, 0.5, 0.9)


@dataclass(frozen=True)
class Draws:
    """Items drawn one by one from a set without replacement, each with a chance in proportion to its weight."""

    set_weights: Floats  # of every item in the set
    weights: Floats  # of the drawn items, in order
    right: Mask
    wrong: Mask  # a skipped item is neither, and counts against whichever bound is sought

    def most_errors(self, risk: float, stakes: tuple[float, ...] = ALL_STAKES) -> int:
        found, possible = int(self.wrong.sum()), len(self.set_weights) - int(self.right.sum())
        outcomes, scale, before = self._game(~self.right)

        def too_many(errors: int) -> bool:
            mean = np.clip((errors - before) * scale, 0, 1 - 1e-9)
            return _gets_rich((mean - outcomes) / (1 - mean), stakes, risk)

        return found + bisect_left(range(found + 1, possible + 1), True, key=too_many)

    def fewest_errors(self, risk: float) -> int:
        found, possible = int(self.wrong.sum()), len(self.set_weights) - int(self.right.sum())
        outcomes, scale, before = self._game(self.wrong)

        def enough(errors: int) -> bool:
            mean = np.maximum((errors - before) * scale, 1e-12)
            return not _gets_rich(outcomes / mean - 1, ALL_STAKES, risk)

        return found + bisect_left(range(found, possible), True, key=enough)

    def estimated_error_rate(self) -> float:
        """Each answered item stands for the inverse of its chance of having been drawn by now."""
        answered = self.right | self.wrong
        stands_for = 1 / -np.expm1(-self.weights * len(self.weights) / self._weight_left().mean())
        return float(stands_for @ self.wrong / (stands_for @ answered))

    def _game(self, errors: Mask) -> tuple[Floats, Floats, Floats]:
        """Outcomes in [0, 1] whose mean is (errors in the set − `before`) × `scale`."""
        least = float(self.set_weights.min())
        return errors * least / self.weights, least / self._weight_left(), (np.cumsum(errors) - errors).astype(float)

    def _weight_left(self) -> Floats:
        drawn = self.weights.astype(float)
        return np.asarray(np.maximum(self.set_weights.sum(dtype=float) - np.cumsum(drawn) + drawn, drawn))


def _gets_rich(returns: Floats, stakes: tuple[float, ...], risk: float) -> bool:
    log_wealth = np.cumsum(np.log1p(np.outer(stakes, returns)), axis=1)
    return bool(np.exp(np.minimum(log_wealth, 50)).mean(axis=0).max(initial=0) >= 1 / risk)
