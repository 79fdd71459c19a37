"""An audit: a model's predictions are frozen, and a person checks a random sample of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.trust.betting import BOLD_STAKES, Total
from fewlabel.trust.sample import random_order

RISK = 0.05
# The sets that a certificate may cover: these shares of the items, most confident first. The risk is split among them.
SHARES = (1.0, 0.95, 0.89, 0.82, 0.73, 0.62, 0.48, 0.32, 0.16)
DOUBT_FLOOR = 0.05  # Every item is drawn as if it had this much more doubt, since a model can be sure and wrong.
PRIOR_ANSWERS = 20  # In a forecast, the model's own confidence counts as this many answers.


class Certificate(NamedTuple):
    covered: Mask  # For each of the audit's items, whether its predicted label may be used.
    more_answers: int  # About how many more answers would be worth giving. It may be 0.
    would_cover: int  # About how many items would be covered then.


def risk_of(attempt: int) -> float:
    """The share of the 5% risk that a project's first, second, ... audit may use. The shares sum to the whole."""
    return RISK * (0.9 if attempt == 1 else 0.1 / (attempt * (attempt - 1)))


def weights_for(doubts: Floats) -> Floats:
    """Doubtful items are drawn more often, since they hold most of the errors, and so most of the variance."""
    weights = np.sqrt(DOUBT_FLOOR + np.clip(doubts, 0, 1), dtype=np.float32)
    return np.asarray(weights / weights.min())


@dataclass(frozen=True)
class Audit:
    """All that is fixed before the first answer. Its items are ordered from the most confident to the least."""

    items: Ints
    predicted: Array
    confidence: Floats
    weights: Floats
    order: Ints  # The order in which to ask, as indices into the arrays above.
    largest_error: float = 1.0  # For numbers, the error that makes a loss of 1. Larger ones count as this.
    pool_size: int = 0
    revision: int = 0
    attempt: int = 0  # Which share of the risk it has. Audits of older formats do not say.

    @classmethod
    def draw(cls, items: Ints, predicted: Array, confidence: Floats, rng: np.random.Generator) -> Audit:
        ranks = np.argsort(-confidence, kind="stable")
        weights = weights_for(1 - confidence[ranks])
        order = random_order(weights, rng)
        return cls(items[ranks].astype(np.int32), predicted[ranks], confidence[ranks], weights, order)

    def certify(self, errors: Total, accuracy: float, risk: float, is_open: Mask) -> Certificate:
        """Cover as many of the open items as possible, while at least `accuracy` of their predictions are right.

        The bounds hold for all sets at once, so the choice of set, the target and the moment are all free.
        """
        ranks, asked = np.arange(len(self.items)), int(errors.sample.is_drawn.sum())
        best, plans = 0, []
        for size in sorted({max(1, round(share * len(ranks))) for share in SHARES}):
            draws, open_count = errors.among(ranks < size), int(is_open[:size].sum())
            hidden_errors = draws.most(risk / len(SHARES), BOLD_STAKES) - draws.known
            if (slack := (1 - accuracy) * open_count - hidden_errors + 1e-9) >= 0:
                # The slack pays for some of the next items, even if all of those are wrong.
                best = max(best, min(open_count + int(slack / accuracy), int(is_open.sum())))
            elif (more := self._answers_needed(draws, size, 1 - accuracy, risk) - asked) < open_count:
                more = max(more, asked // 5, 10)
                plans.append((open_count - round(more * self.weights[:size].sum() / self.weights.sum()), round(more)))
        would_cover, more = max(plans, default=(0, 0))
        if would_cover <= best + more / 4:
            would_cover, more = best, 0
        return Certificate(is_open & (np.cumsum(is_open) <= best), more, would_cover)

    def _answers_needed(self, draws: Total, size: int, allowed: float, risk: float) -> float:
        """Forecast how long the audit must be to cover a set, from the error rate that it and the model suggest."""
        answered, expected = draws.sample.is_blind, float(1 - self.confidence[:size].mean())
        weights = draws.sample.weights
        stands_for = weights.mean() / weights[draws.sample.rows[answered]]
        errors = float(stands_for @ draws.values[answered]) + PRIOR_ANSWERS * expected
        if (rate := errors / (float(stands_for.sum()) + PRIOR_ANSWERS)) >= allowed:
            return np.inf
        scale = float(weights.min() / weights.mean())
        p, q = max(rate, 1e-6) * scale, allowed * scale
        growth = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))
        share_of_draws = weights.sum() / self.weights.sum()
        with_replacement = np.log(2 * len(SHARES) / risk) / growth
        return float(size * -np.expm1(-with_replacement / size) / share_of_draws)  # A small set runs out sooner.
