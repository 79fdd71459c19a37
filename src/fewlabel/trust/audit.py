"""An audit: a model's predictions are frozen, and a person checks a random sample of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, Mask, largest
from fewlabel.trust.betting import BOLD_STAKES, Draws, Interval

RISK = 0.05
LONGEST_AUDIT = 100_000
# The sets that a certificate may cover: these shares of the items, most confident first. The risk is split among them.
SHARES = (1.0, 0.95, 0.89, 0.82, 0.73, 0.62, 0.48, 0.32, 0.16)
HEAVIEST = 3.0  # the most doubtful items are drawn this many times as often as the surest
DOUBT_FLOOR = 0.03


class Certificate(NamedTuple):
    covered: Mask  # over the audit's items: those whose predicted label may be used
    more_answers: int  # about how many more would be worth giving; 0 if none
    would_cover: int  # about how many items would be covered then


def risk_of(attempt: int) -> float:
    """The share of the 5% risk that a project's first, second, ... audit may use. The shares sum to the whole."""
    return RISK * (0.7 if attempt == 1 else 0.3 / (attempt * (attempt - 1)))


@dataclass(frozen=True)
class Audit:
    """All that is fixed before the first answer. Its items are ordered from the most confident to the least."""

    items: Ints
    predicted: Array
    confidence: Floats
    weights: Floats
    order: Ints  # the order in which to ask, as indices into the arrays above

    @classmethod
    def draw(
        cls, items: Ints, predicted: Array, confidence: Floats, rng: np.random.Generator, even: bool = False
    ) -> "Audit":
        """Doubtful items are drawn more often, unless `even`: that is where the errors are, and so the variance."""
        ranks = np.argsort(-confidence, kind="stable")
        doubt = np.clip(1 - confidence[ranks], 0, 1)
        weights = np.ones(len(items)) if even else np.clip(np.sqrt(doubt / DOUBT_FLOOR), 1, HEAVIEST)
        weights = weights.astype(np.float32)
        order = largest(weights / rng.standard_exponential(len(items)), LONGEST_AUDIT)  # a race of exponential clocks
        return cls(items[ranks].astype(np.int32), predicted[ranks], confidence[ranks], weights, order.astype(np.int32))

    def asked(self, audited: Mask) -> Ints:
        """The draws so far: the order up to the last item that was answered as part of the audit."""
        return self.order[: np.flatnonzero(audited[self.order]).max(initial=-1) + 1]

    def mean_loss(self, asked: Ints, losses: Floats, risk: float, among: Mask | None = None) -> Interval | None:
        """Over all items or some. `losses` has an entry for each item: from 0 to 1, or NaN if it has no answer."""
        return self._draws(asked, losses, np.ones(len(self.items), bool) if among is None else among).interval(risk)

    def accuracy(self, asked: Ints, losses: Floats, risk: float, among: Mask | None = None) -> Interval | None:
        errors = self.mean_loss(asked, losses, risk, among)
        return errors and Interval(1 - errors.estimate, 1 - errors.high, 1 - errors.low, errors.answers)

    def certify(
        self, asked: Ints, losses: Floats, accuracy: float, risk: float, barred: Mask | None = None
    ) -> Certificate:
        """As many of the open items as can be covered while at least `accuracy` of their predictions are right.

        The bounds hold for all sets at once, so the choice of set, the target and the moment are all free.
        `barred` items are never covered.
        """
        is_open, ranks = np.isnan(losses) if barred is None else np.isnan(losses) & ~barred, np.arange(len(self.items))
        best, plans = 0, []
        for size in sorted({max(1, round(share * len(ranks))) for share in SHARES}):
            draws, open_count = self._draws(asked, losses, ranks < size), int(is_open[:size].sum())
            hidden = draws.most_loss(risk / len(SHARES), BOLD_STAKES) - float(np.nansum(losses[:size], dtype=float))
            if (slack := (1 - accuracy) * open_count - max(hidden, 0) + 1e-9) >= 0:
                # The slack pays for some of the next items, even if all of those are wrong.
                best = max(best, min(open_count + int(slack / accuracy), int(is_open.sum())))
            elif (more := self._answers_needed(draws, size, 1 - accuracy, risk) - len(asked)) < open_count:
                more = max(more, len(asked) // 5, 10)
                plans.append((open_count - round(more * self.weights[:size].sum() / self.weights.sum()), round(more)))
        would_cover, more = max(plans, default=(0, 0))
        worthwhile = would_cover > best + more / 4
        return Certificate(is_open & (np.cumsum(is_open) <= best), *((more, would_cover) if worthwhile else (0, best)))

    def _answers_needed(self, draws: Draws, size: int, allowed: float, risk: float) -> float:
        """When the gambler would get rich, if the set's error rate is what the audit and the model suggest."""
        answered, expected = ~np.isnan(draws.losses), float(1 - self.confidence[:size].mean())
        stands_for = draws.set_weights.mean() / draws.weights[answered]
        rate = (float(stands_for @ draws.losses[answered]) + 20 * expected) / (float(stands_for.sum()) + 20)
        if rate >= allowed:
            return np.inf
        scale = float(draws.set_weights.min() / draws.set_weights.mean())
        p, q = max(rate, 1e-6) * scale, allowed * scale
        growth = p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q))
        share_of_draws = draws.set_weights.sum() / self.weights.sum()
        endless = np.log(2 * len(SHARES) / risk) / growth
        return float(size * -np.expm1(-endless / size) / share_of_draws)  # a small set runs out sooner

    def _draws(self, asked: Ints, losses: Floats, among: Mask) -> Draws:
        drawn = asked[among[asked]]
        step = 1e-4 if self.predicted.dtype.kind == "f" else 1  # losses in regression are not whole
        return Draws(self.weights[among], self.weights[drawn], losses[drawn].astype(float), step)
